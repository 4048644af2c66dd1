import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{existsSync as c}from"node:fs";var s={...process.env};if(s.STATE_scratch&&c(s.STATE_scratch)){let{recover:t}=await import("./chunks/main-UTM36YJJ.mjs");await t(s.STATE_scratch,s),process.stdout.write("",()=>process.exit())}
