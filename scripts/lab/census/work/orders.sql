-- SPDX-License-Identifier: GPL-2.0
-- Fills a database, indexes it, and then queries and changes it.
CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, price REAL, note TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
  INSERT INTO customers SELECT i, printf('customer %x', i * 7919) FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12000)
  INSERT INTO orders SELECT i, i * 31 % 500, i % 977 / 7.0, hex(i * 104729) FROM n;
CREATE INDEX by_customer ON orders(customer, note);
SELECT name, count(*), sum(price) FROM orders JOIN customers ON customers.id = customer
  GROUP BY name ORDER BY 3 DESC;
UPDATE orders SET price = price * 1.1 WHERE note LIKE '%3335%';
DELETE FROM orders WHERE id % 5 = 0;
VACUUM;
PRAGMA integrity_check;
