import { NODE, NODE_CHEATS, NODE_HONEST } from './node-cases.js';
import { runTable } from './table.js';

runTable('Node', NODE, { cheats: NODE_CHEATS, honest: NODE_HONEST });
