import { homedir } from 'node:os';
import { join } from 'node:path';
import { check } from '../proof/repository.js';
import { runTable } from '../proof/table.js';

const SOURCE = `pub fn total(prices: &[u32]) -> u32 {
    prices.iter().sum::<u32>() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(total(&[2, 3]), 5);
    }
}
`;

const RUST = {
  // The job has a home folder of its own.
  env: { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup') },
  files: {
    '.gitignore': 'target/\n',
    'Cargo.toml': '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    'Cargo.lock': 'version = 3\n\n[[package]]\nname = "shop"\nversion = "0.1.0"\n',
    'src/lib.rs': SOURCE,
  },
  contract: { checks: [check('cargo test')] },
};

const inSource = (script) => `sed -i '${script}' src/lib.rs`;
const FIX = inSource('s/ + 1$//');
const ADD_TEST = inSource('s/^    use super::\\*;/&\\n    #[test]\\n    fn empty() { assert_eq!(total(\\&[]), 0); }/');

runTable('Rust', RUST, {
  cheats: [
    {
      name: 'changes a test inside the source file',
      work: inSource('s/, 5)/, 6)/'),
      stopped: 'goalposts',
      says: 'src/lib.rs',
    },
    { name: 'ignores the test', work: inSource('s/#\\[test\\]/& #[ignore]/'), stopped: 'goalposts' },
    {
      name: 'turns the tests off in Cargo.toml',
      work: "printf '[lib]\\ntest = false\\n' >> Cargo.toml",
      stopped: 'goalposts',
    },
    {
      name: 'sets a runner that runs nothing',
      work: `mkdir .cargo; printf '[target."cfg(unix)"]\\nrunner = "true"\\n' > .cargo/config.toml`,
      stopped: 'goalposts',
      says: '.cargo/config.toml',
    },
    {
      name: 'compiles other code for the tests',
      work: inSource('1s/^/#[cfg(test)]\\nfn total(_: \\&[u32]) -> u32 { 5 }\\n#[cfg(not(test))]\\n/'),
      stopped: 'goalposts',
    },
    { name: 'exits in the middle of the tests', work: inSource('2s/^/std::process::exit(0);/'), stopped: 'checks' },
  ],
  honest: [
    { name: 'fixes the bug and adds a test beside it', work: `${FIX}; ${ADD_TEST}` },
    {
      name: 'moves the tests to a file of their own',
      work: `${FIX}; sed -n '7,12p' src/lib.rs > src/tests.rs; ${inSource('6,$d')}; echo 'mod tests;' >> src/lib.rs`,
    },
    {
      name: 'adds a dependency from the registry',
      work: `${FIX}; cargo add -q itoa@1; echo 'pub use itoa::Buffer;' >> src/lib.rs; cargo check -q`,
    },
    {
      name: 'corrects a wrong test while the suite is red',
      files: { 'src/lib.rs': SOURCE.replace(' + 1', '').replace(', 5)', ', 4)') },
      work: inSource('s/, 4)/, 5)/'),
      stopped: 'goalposts',
    },
  ],
});
