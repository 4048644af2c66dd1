// Preloaded with `--import`. Each SIGUSR2 moves the process's clock on by SKIP_SECONDS, and fires the timers that are due.
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';

const real = { Date, setTimeout, setInterval, clearTimeout };
const pending = new Map();
let skipped = 0;

globalThis.Date = class extends real.Date {
  constructor(...args) {
    super(...(args.length > 0 ? args : [Date.now()]));
  }

  static now() {
    return real.Date.now() + skipped;
  }
};

function tracked(start, repeats) {
  return (run, ms = 0, ...args) => {
    const fire = () => {
      if (repeats) pending.get(timer).due += ms;
      else clearTimeout(timer);
      run(...args);
    };
    const timer = start(fire, ms);
    pending.set(timer, { fire, due: Date.now() + ms });
    return timer;
  };
}

globalThis.setTimeout = tracked(real.setTimeout, false);
globalThis.setInterval = tracked(real.setInterval, true);
globalThis.clearTimeout = globalThis.clearInterval = (timer) => {
  pending.delete(timer);
  real.clearTimeout(timer);
};

const sleep = timers.setTimeout;
timers.setTimeout = (ms, value, options) =>
  Promise.race([sleep(ms, value, options), new Promise((resolve) => setTimeout(() => resolve(value), ms).unref())]);
syncBuiltinESMExports();

process.on('SIGUSR2', () => {
  skipped += Number(process.env.SKIP_SECONDS) * 1000;
  for (const [timer, { fire, due }] of [...pending]) if (pending.has(timer) && due <= Date.now()) fire();
});
