// SPDX-License-Identifier: GPL-2.0
// usage: node speedscope.js CHROMIUM TIMELINE MICROSECONDS FILE...
// speedscope must give the waits of the timeline's one thread that length, and draw the fixture's
// chain from each FILE. Each picture is saved as FILE.png.
'use strict';

const assert = require('assert');
const { pathToFileURL } = require('url');
const { chromium } = require('playwright-core');

const PAGE = pathToFileURL(require.resolve('speedscope/dist/release/index.html')).href;
const CHAIN = ['fixture_outer', 'fixture_middle', 'fixture_inner', 'fixture_leaf'];

// Runs in the page. The graph is a canvas, so its labels can be seen only as they are drawn.
function noteLabels() {
	const fillText = CanvasRenderingContext2D.prototype.fillText;

	window.labels = {};
	CanvasRenderingContext2D.prototype.fillText = function (text, x, y, ...rest) {
		if (y > 0 && y < this.canvas.height)
			window.labels[text.replace(/_\[k\]$/, '')] = y;
		return fillText.call(this, text, x, y, ...rest);
	};
}

// Returns the page, once it has drawn these names.
async function load(browser, file, names) {
	const page = await browser.newPage({ viewport: { width: 1000, height: 1200 }, offline: true });
	const complaints = [];

	page.setDefaultTimeout(120000);
	page.on('pageerror', error => complaints.push(error.message));
	page.on('dialog', dialog => {
		complaints.push(dialog.message());
		page.close();
	});
	await page.addInitScript(noteLabels);
	await page.goto(PAGE);
	try {
		await page.setInputFiles('input[type=file]', file);
		await page.waitForFunction(chain => chain.every(name => window.labels[name]), names);
		await page.screenshot({ path: `${file}.png` });
	} finally {
		assert.deepStrictEqual(complaints, []);
	}
	return page;
}

// The third view is a table, whose rows start with a frame's total time.
async function checkWaits(browser, file, microseconds) {
	const page = await load(browser, file, ['off-cpu']);

	await page.keyboard.press('3');

	const row = await page.locator('tr', { hasText: 'off-cpu' }).first().innerText();

	assert.strictEqual(row.trim().split(' ')[0], `${(microseconds / 1000).toFixed(2)}ms`);
	console.log(`ok: ${file}.png, with waits of ${microseconds} microseconds`);
}

async function checkChain(browser, file) {
	const page = await load(browser, file, CHAIN);
	const labels = await page.evaluate(() => window.labels);
	const rows = Object.keys(labels).sort((a, b) => labels[a] - labels[b]);

	assert.deepStrictEqual(rows.slice(-CHAIN.length), CHAIN);
	console.log(`ok: ${file}.png`);
}

async function main(executablePath, timeline, microseconds, ...files) {
	// WebGL, without a GPU.
	const browser = await chromium.launch({ executablePath, args: ['--enable-unsafe-swiftshader'] });

	try {
		await checkWaits(browser, timeline, microseconds);
		for (const file of files)
			await checkChain(browser, file);
	} finally {
		await browser.close();
	}
}

main(...process.argv.slice(2));
