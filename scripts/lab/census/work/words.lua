-- SPDX-License-Identifier: GPL-2.0
-- Counts the words of the files that it is given, with coroutines, errors and a sort.
local count, words = {}, {}

local function read(path)
  return coroutine.wrap(function()
    for line in io.lines(path) do
      for word in line:gsub("/%*.-%*/", ""):gmatch("[%a_][%w_]+") do
        coroutine.yield(word:lower())
      end
    end
  end)
end

for _, path in ipairs(arg) do
  for word in read(path) do
    if not count[word] and pcall(assert, load("local " .. word)) then
      words[#words + 1] = word
    end
    count[word] = (count[word] or 0) + 1
  end
end
table.sort(words, function(a, b) return count[a] > count[b] end)
for _, word in ipairs(words) do
  io.write(string.format("%6d %s %.3f\n", count[word], word, math.log(count[word])))
end
