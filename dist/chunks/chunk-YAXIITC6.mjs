import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{parseArgs as x}from"node:util";var T=`Goalpost works on your working tree until it can prove that a condition holds.

Usage
  goalpost run "<condition>"      Work until it is met. The change lands uncommitted.
  goalpost plan "<condition>"     Print the contract and the baseline, and stop.
  goalpost resume ["<amendment>"] Go on from the saved work, with the same counters.
  goalpost extend ["<amendment>"] Resume with one more allowance of each limit.
  goalpost status                 Show this working tree's goal.
  goalpost init --uses OWNER/REPO@REF
                                  Write .github/workflows/goalpost.yml.

The contract (each may be repeated)
  --checks <command>         Must exit 0
  --setup <command>          Installs dependencies
  --build <command>          Builds this repository's code before the checks
  --protected <pattern>      Must not change (gitignore style)

Limits, over all runs of one goal
  --max-turns <n>            Default 20
  --max-minutes <n>          Default 60
  --max-cost <usd>           Default 10

Models (the key is read from ANTHROPIC_API_KEY)
  --model <id>               Plans and works
  --evaluator-model <id>     Judges
  --provider <name>          anthropic (default), bedrock, vertex or foundry
  --anthropic-api-key <key>  Other users can see arguments: prefer the variable

The sandbox
  --allowed-hosts <host>     Reachable beside the package registries (repeatable)
  --pass-env <name>          A variable that commands may see (repeatable)
  --sandbox off              Work in place. Needed on macOS and Windows

Output
  --json                     JSON lines only. The last one has "outcome"
  --verbose                  Also print the output of commands
  -h, --help   -v, --version

Exit codes: 0 met or already met, 1 not met or failed, 2 bad usage,
3 needs input, 130 stopped by Ctrl+C.
`,E=["checks","setup","build","protected"],f=[...E,"allowed-hosts","pass-env"],g=["max-turns","max-minutes","max-cost","sandbox","model","evaluator-model","provider","anthropic-api-key"],i=[...f,...g],l={run:i,plan:i,resume:i,extend:i,status:[],init:["uses"]};function C(e){try{return k(e)}catch(t){return{command:"bad-usage",problem:t.message.replace(/ To specify a positional.*/s,"").replaceAll(`
`," ").replace(/(?<![.?])$/,"."),json:e.includes("--json")}}}function k(e){let{values:t,positionals:n}=x({args:e,allowPositionals:!0,options:{...Object.fromEntries(f.map(o=>[o,{type:"string",multiple:!0}])),...Object.fromEntries([...g,"uses"].map(o=>[o,{type:"string"}])),json:{type:"boolean"},verbose:{type:"boolean"},help:{type:"boolean",short:"h"},version:{type:"boolean",short:"v"}}}),{json:r=!1,verbose:b=!1,help:w,version:O,...m}=t,[p,...y]=n,a=p?.trim().toLowerCase();if(w||a==="help")return{command:"help"};if(O)return{command:"version"};if(!a)throw new Error('Give a command, such as `goalpost run "all tests pass"`.');if(!Object.hasOwn(l,a))throw new Error(`${JSON.stringify(p)} is not a command. The commands are ${Object.keys(l).join(", ")}.`);let s=a,d=Object.keys(m).find(o=>!l[s].includes(o));if(d)throw new Error(`\`${s}\` has no option \`--${d}\`.`);let u=Object.fromEntries(Object.entries(m).map(([o,v])=>[o,[v].flat().join(`
`)]));if(s==="init"&&!/^[\w.-]+\/[\w./-]+@[\w./+-]+$/.test(u.uses?.trim()??""))throw new Error("`init` needs `--uses OWNER/REPO@REF`: the repository that holds Goalpost, and a tag or commit.");return{command:s,text:j(s,y),options:u,json:r,verbose:b}}function j(e,t){if(t.length>0&&(e==="status"||e==="init"))throw new Error(`\`${e}\` takes no text, but got ${JSON.stringify(t[0])}.`);if(t.length>1)throw new Error(`\`${e}\` takes one text, but got ${t.length}. Put quotes around text with spaces.`);let n=(t[0]??"").replace(/\r\n?/g,`
`).trim();if(!n&&(e==="run"||e==="plan"))throw new Error(`Say what must be true at the end, such as \`goalpost ${e} "all tests pass"\`.`);let{length:r}=[...n];if(r>4e3)throw new Error(`The text has ${r} characters, and the limit is ${4e3}. Put the details in a file and name that.`);return n}var c={done:0,failed:1,usage:2,needsInput:3};function $(e){return["met","already-met","status"].includes(e)?c.done:e==="needs-input"?c.needsInput:c.failed}export{T as a,E as b,C as c,c as d,$ as e};
