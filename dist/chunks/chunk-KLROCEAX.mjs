import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
var s=class extends Error{constructor(e,r={}){super(e,{cause:r.cause});this.options=r}options};function t(n){return n instanceof Error?n.message:String(n)}export{s as a,t as b};
