// Preloaded into the action, to print the address of every script that it has loaded by the time it exits.
import { writeSync } from 'node:fs';
import { Session } from 'node:inspector';

process.on('exit', () => {
  const session = new Session();
  session.connect();
  session.on('Debugger.scriptParsed', ({ params: { url } }) => url.startsWith('file:') && writeSync(2, `${url}\n`));
  session.post('Debugger.enable');
});
