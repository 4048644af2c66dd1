import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{b as a}from"./chunk-QZ4NG5UQ.mjs";import"./chunk-3DGTLZP3.mjs";import"./chunk-FK35JUN6.mjs";export default a();
