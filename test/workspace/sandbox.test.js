import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Fault } from '../../src/goal/errors.ts';
import { ensureBubblewrap } from '../../src/workspace/bubblewrap.ts';
import { exec, out, project, shell, writeFiles } from './fixture.js';

const SECRET = 'dummy-secret-0123';

test.each([false, true])('no planted secret can be read (copy: %s)', async (copyCheckout) => {
  const repo = project({ '.gitignore': 'ignored/', '.npmrc': 'fund=false\n', '.env.test': 'tracked' });
  const temp = join(repo.dir, 'runner-temp');
  const plant = (dir, names) => writeFiles(dir, Object.fromEntries(names.map((name) => [name, SECRET])));
  plant(repo.root, ['.env', 'ignored/deep/.env.local', 'gha-creds-1.json', 'ignored/other/.git/config']);
  plant(repo.home, [
    '.aws/credentials',
    '.cargo/credentials.toml',
    '.config/gh/hosts.yml',
    '.cache/huggingface/token',
    '.fly/config.yml',
  ]);
  plant(temp, ['git-credentials-1.config']);
  writeFiles(repo.home, {
    '.npmrc': 'registry=https://me:unknown-password@npm.example/\n//npm.example/:_authToken=unknown-password\n',
    '.m2/settings.xml':
      '<settings><servers><server><password>unknown-password</password></server></servers></settings>',
    '.cargo/bin/tool': '',
    '.fly/bin/fly': '',
  });
  repo.sh(
    `git config http.extraheader ${SECRET}; git remote add origin https://me:${SECRET}@example.com/r; echo _auth=${SECRET} >>.npmrc`,
  );
  const env = {
    ...{
      'INPUT_GITHUB-TOKEN': SECRET,
      ANTHROPIC_API_KEY: SECRET,
      OTHER: 'unknown-password',
      CFLAGS: SECRET,
      WANTED: 'yes',
    },
    ...{ RUNNER_TEMP: temp, PATH: `${repo.home}/.fly/bin:${repo.home}:${repo.env.PATH}` },
    PIP_INDEX_URL: 'https://me:unknown-password@pypi.example/simple',
  };
  const view = await (await repo.open({ env, copyCheckout, passEnv: [' WANTED '] })).worker();
  const everything = await out(
    view,
    `env; cat /proc/[0-9]*/environ; git cat-file --batch-all-objects --batch; find '${repo.dir}' /run -type f -exec cat {} +`,
  );
  expect(everything).not.toMatch(/dummy-secret|unknown-password/);
  for (const kept of ['WANTED=yes', 'registry=https://npm.example/', 'https://pypi.example/simple', 'tracked']) {
    expect(everything).toContain(kept);
  }
  expect(await out(view, 'ls ~/.cargo/bin ~/.fly/bin | grep -c -e tool -e fly$')).toBe('2');
});

test.each(['INPUT_GOAL', 'ACTIONS_RUNTIME_TOKEN', 'anthropic_api_key', 'GITHUB_TOKEN', 'GITHUB_ENV', 'ALIAS', 'A=b'])(
  'pass-env refuses %s',
  async (name) => {
    const opening = project().open({
      passEnv: [name],
      env: { 'INPUT_GITHUB-TOKEN': SECRET, ALIAS: `Bearer ${SECRET}` },
    });
    await expect(opening).rejects.toThrow(Fault);
    await expect(opening).rejects.toThrow('`pass-env`');
  },
);

test('pass-env lets in a secret that is not our own', async () => {
  const { worker } = await project().open({ passEnv: ['NPM_TOKEN', 'UNSET'], env: { NPM_TOKEN: SECRET } });
  expect(await out(await worker(), 'echo $NPM_TOKEN')).toBe(SECRET);
});

test('writes stay in their view, and last only through a freeze', async () => {
  const repo = project();
  writeFiles(repo.home, { '.nvm/bin/old': 'old' });
  const { worker, proof, tree } = await repo.open();
  const places = '~/.nvm/bin/new ~/new /tmp/new ../new .git/hooks/new';
  const setup = await worker();
  await out(setup, `touch ${places}; echo changed >~/.nvm/bin/old`);
  const image = await setup.freeze();
  await out(await worker(image), 'rm ~/new /tmp/new; echo worker >~/.nvm/bin/old');
  const present = `ls ${places} 2>/dev/null | wc -l; cat ~/.nvm/bin/old`;
  expect((await exec(await proof(tree, image), present)).output).toBe('4\nchanged');
  expect((await exec(await proof(tree), present)).output).toBe('0\nold');
  expect(repo.sh(present.replace('/tmp/new', ''))).toBe('0\nold');
});

test('commands have no privileges, and cannot write the logs or the borrowed objects', async () => {
  const { worker, proof, workspace, tree } = await project().open();
  const view = await worker();
  expect(await out(view, "grep -E 'CapEff|NoNewPrivs' /proc/self/status | tr -d '\\t'")).toBe(
    'CapEff:0000000000000000\nNoNewPrivs:1',
  );
  for (const dir of [workspace.logs.inView, '$(head -n 1 .git/objects/info/alternates)', '/etc']) {
    expect((await exec(view, `test -d ${dir} && test ! -w ${dir}`)).exitCode, dir).toBe(0);
  }
  expect((await exec(await proof(tree), `test -e ${workspace.logs.inView}`)).exitCode).toBe(1);
});

test('the editor and snapshots follow no symlink out of the sandbox', async () => {
  const repo = project({ 'dir/file': 'inside' });
  const outside = join(repo.dir, 'outside');
  writeFiles(outside, { file: SECRET, 'secret-name': '' });
  const { worker, git } = await repo.open();
  const view = await worker();
  await out(view, `ln -s '${outside}' link`);
  await expect(view.read('link/file', 99)).rejects.toThrow('does not exist');
  await expect(view.write('link/file', Buffer.from('x'))).rejects.toThrow('cannot be written');
  await view.write(`${outside}/file`, Buffer.from('x'));
  expect(readFileSync(join(outside, 'file'), 'utf8')).toBe(SECRET);

  const swap = `for (;;) for (const name of ['real', 'link']) { fs.renameSync(name, 'dir'); fs.renameSync('dir', name); }`;
  await shell(view, `mv dir real; '${process.execPath}' -e "${swap}" & sleep 0.2`);
  for (let i = 0; i < 25; i++) {
    const { tree, dropped } = await view.snapshot();
    expect(`${await git.run(['ls-tree', '-r', tree])}${JSON.stringify(dropped)}`).not.toContain('secret-name');
  }
  expect((await git.bytes(['cat-file', '--batch-all-objects', '--batch'])).toString()).not.toContain(SECRET);
});

test('the view survives the death of every process that a command can see', async () => {
  const view = await (await project().open()).worker();
  await view.read('a.txt', 9);
  expect(await out(view, 'readlink /proc/self/ns/pid')).not.toBe(readlinkSync('/proc/self/ns/pid'));
  const others = 'for dir in /proc/[0-9]*; do pid=$(basename $dir); [[ $pid == $$ ]] || kill -9 $pid; done 2>/dev/null';
  expect((await shell(view, `${others}; kill -INT 1; kill -TERM 1; echo alive`)).output).toBe('alive');
  expect((await view.read('a.txt', 9)).bytes.toString()).toBe('one\n');
  await out(view, `kill -9 ${(await shell(view, 'echo $$')).output}`);
  expect((await shell(view, 'true')).notes).toEqual([expect.stringContaining('new shell')]);
  expect(await shell(view, 'echo back')).toMatchObject({ output: 'back', notes: [] });
});

test('no process and no copy outlives the workspace', async () => {
  const { worker, workspace, scratch } = await project().open();
  const view = await worker();
  await shell(view, 'setsid nohup sleep 300 >/dev/null 2>&1 & mkdir -p locked/in; chmod 0 locked');
  const namespace = await out(view, 'readlink /proc/self/ns/pid');
  const inside = () =>
    readdirSync('/proc').filter((pid) => {
      try {
        return (
          readlinkSync(`/proc/${pid}/ns/pid`) === namespace && readFileSync(`/proc/${pid}/comm`, 'utf8') === 'sleep\n'
        );
      } catch {
        return false;
      }
    });
  await expect.poll(inside).toHaveLength(1);
  await view.snapshot();
  await workspace.close();
  expect(inside()).toEqual([]);
  expect(readdirSync(join(scratch, readdirSync(scratch)[0]))).toEqual(['logs']);
});

test('without overlays, views are copies that keep the same promises', async () => {
  const repo = project({ 'a.txt': 'one\n', 'dir/x': 'x', 'other/x': 'y' });
  writeFiles(repo.dir, {
    'bin/bwrap': `#!/bin/sh\ncase "$*" in *lowerdir=*) exit 1;; esac\nexec ${await ensureBubblewrap(repo.env, { mayInstall: false })} "$@"\n`,
  });
  repo.sh('chmod +x ../bin/bwrap; mkdir -p ~/.cache/pip; touch ~/.cache/pip/old');
  const { worker, proof, changed } = await repo.open({ env: { PATH: `${repo.dir}/bin:${repo.env.PATH}` } });
  const setup = await worker();
  expect(await out(setup, 'grep -c " overlay overlay .*-work" /proc/self/mountinfo; touch made ~/.cache/pip/new')).toBe(
    '0',
  );
  await out(setup, `mv ~/.cache ~/moved; ln -s /oldroot${repo.dir}/escaped ~/.cache`);
  const image = await setup.freeze();
  const view = await worker(image);
  await out(view, 'echo two >a.txt; mv dir was; mv other dir; mv was other');
  const { tree } = await view.snapshot();
  expect(await changed(tree)).toEqual(['a.txt', 'dir/x', 'other/x']);
  expect(await out(await proof(tree, image), 'git status --porcelain; cat a.txt made; ls ~/.cache/pip')).toBe(
    'two\nnew\nold',
  );
  expect(repo.sh('ls ~/.cache/pip; ls ..')).not.toMatch(/new|escaped/);
});

test('a machine without a working bubblewrap is told what to do, and has no setting changed', async () => {
  const { dir, sh } = project();
  const env = { PATH: join(dir, 'bin') };
  await expect(ensureBubblewrap(env, { mayInstall: false })).rejects.toThrow(
    /apt-get install bubblewrap.*`sandbox: off`/,
  );
  writeFiles(env.PATH, {
    bwrap: `#!/bin/sh\n[ -e ${dir}/enabled ] || { echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1; }\n`,
    sysctl: `#!/bin/sh\necho "$@" >${dir}/enabled\n`,
    sudo: '#!/bin/sh\nshift; exec "$@"\n',
  });
  sh('chmod +x ../bin/*');
  await expect(ensureBubblewrap(env, { mayInstall: true })).rejects.toThrow(/uid map.*sudo sysctl/);
  expect(existsSync(join(dir, 'enabled'))).toBe(false);
  await ensureBubblewrap({ ...env, RUNNER_ENVIRONMENT: 'github-hosted' }, { mayInstall: true });
  expect(readFileSync(join(dir, 'enabled'), 'utf8')).toContain('apparmor_restrict_unprivileged_userns=0');
});
