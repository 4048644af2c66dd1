import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import"./chunk-FK35JUN6.mjs";import{setFlagsFromString as e}from"node:v8";var r=["--semi-space-growth-factor=1","--heap-growing-percent=30","--no-wasm-tier-up","--no-wasm-dynamic-tiering"];function n(){for(let o of r)e(o)}export{n as keepHeapSmall};
