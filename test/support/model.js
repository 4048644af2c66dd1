export { roleOf } from './model/script.js';
export { DUMMY_KEY, startModel } from './model/server.js';
export * from './model/steps.js';
