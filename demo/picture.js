// Renders the demo's thread and pull request to docs/demo.png. It needs `chromium` on the PATH.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { micromark } from 'micromark';
import { gfm, gfmHtml } from 'micromark-extension-gfm';
import { runScenario } from './scenario.js';

const { issue, comments, pull } = await runScenario({ say: console.log });
const html = (markdown) =>
  micromark(markdown, { allowDangerousHtml: true, extensions: [gfm()], htmlExtensions: [gfmHtml()] });
const card = ({ user, body }) =>
  `<div class="card"><header><b>${user.login}</b></header><div class="markdown-body">${html(body)}</div></div>`;
const column = (thread, badge, cards) =>
  `<section><h1>${thread.title} <span>#${thread.number}</span> <small>${badge}</small></h1>${cards.map(card).join('')}</section>`;

const page = `<!doctype html><meta charset="utf-8"><style>
${readFileSync(createRequire(import.meta.url).resolve('github-markdown-css/github-markdown-light.css'), 'utf8')}
body { display: flex; gap: 32px; margin: 24px; font: 14px/1.5 "Liberation Sans", sans-serif; color: #1f2328 }
section { flex: 1; min-width: 0 }
section > h1 { margin: 0 0 14px; font-size: 19px; font-weight: 400 }
h1 span { color: #59636e }
h1 small { padding: 3px 10px; border-radius: 2em; background: #59636e; color: #fff; font-size: 12px; vertical-align: middle }
.card { margin-bottom: 14px; border: 1px solid #d1d9e0; border-radius: 6px; overflow: hidden }
.card header { padding: 7px 16px; border-bottom: 1px solid #d1d9e0; background: #f6f8fa }
.markdown-body { padding: 14px 16px; font-size: 14px }
</style>${column(issue, 'ai-fix-me', [issue, ...comments])}${column(pull, 'Draft', [pull])}`;

const folder = mkdtempSync(join(tmpdir(), 'goalpost-picture-'));
try {
  writeFileSync(join(folder, 'page.html'), page);
  execFileSync('chromium', [
    ...['--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--hide-scrollbars'],
    ...['--disable-background-networking', '--disable-component-update', '--disable-sync'],
    ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
    `--user-data-dir=${join(folder, 'profile')}`,
    '--window-size=1400,940',
    `--screenshot=${resolve('docs/demo.png')}`,
    join(folder, 'page.html'),
  ]);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
