import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{r as a}from"./chunk-RW5HAVAM.mjs";import"./chunk-VQKZ64D5.mjs";import"./chunk-FK35JUN6.mjs";export default a();
