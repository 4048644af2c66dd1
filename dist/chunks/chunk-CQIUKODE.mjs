import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
function t(r,e){return r.length<=e?r.toWellFormed():e<1?"":`${r.slice(0,Math.floor(e)-1).replace(/[\ud800-\udbff]$/,"").toWellFormed()}\u2026`}function o(r){return r.replace(/[\s\u0085]+/g," ").trim()}export{t as a,o as b};
