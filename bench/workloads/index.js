import { nodeLibrary } from './node-library.js';
import { pytest } from './pytest.js';
import { refactor } from './refactor.js';

/** Each has `files`, a `condition`, its `contract`, the commands of its `turns`, and what to `reread` after a restart. */
export const WORKLOADS = {
  small: nodeLibrary({ turns: 1, reads: 2 }),
  medium: nodeLibrary({ turns: 4, reads: 5 }),
  large: nodeLibrary({ turns: 12, reads: 8 }),
  pytest: pytest(),
  refactor: refactor(),
};

export const FORTY_TURNS = nodeLibrary({ turns: 40, reads: 5, chained: true });
