import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { configure, startWithRoot, touch, tripwire } from '../helpers/hazards.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'

const { create, clone, text, error } = await startWithRoot(t)
const lfsRule = { '.gitattributes': '*.bin filter=lfs\n' }
const noLfs = new TestRepository(tempFolder()).tryGit('lfs', 'version').status !== 0 && 'git-lfs is not installed'

/** A gateway whose one repository has these settings from the operator. */
async function startNamed(t, repo, settings) {
  const file = join(tempFolder(), 'gateway.yaml')
  writeFileSync(
    file,
    JSON.stringify({ mode: 'remote-write', workers: 1, repositories: { app: { path: repo.path, ...settings } } }),
  )
  return (await startGateway(t, ['--config', file])).connect()
}

t.test('without its driver, plain git stages the raw content; the gateway refuses', async (t) => {
  const repo = create(lfsRule).write({ 'big.bin': 'raw\n', 'b.txt': 'b\n' })
  t.match(await error(repo, 'git_add', { files: ['.'] }), /^big\.bin: needs the 'lfs' filter/)
  t.equal(repo.git('diff', '--cached', '--name-only'), '')
  repo.git('add', '.')
  t.equal(repo.git('show', ':big.bin'), 'raw')
})

t.test('a checkout that brings the rule along with the file is refused too', async (t) => {
  const repo = create()
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.commit('Pointer', { ...lfsRule, 'big.bin': 'pointer\n' })
  repo.git('checkout', '--quiet', 'main')
  t.match(await error(repo, 'git_checkout', { branch_name: 'side' }), "big.bin: needs the 'lfs' filter")
  repo.git('checkout', '--quiet', 'side')
  t.equal(repo.read('big.bin'), 'pointer\n', 'plain git leaves the pointer and reports success')
})

t.test('a required filter that is switched off kills plain git status, but not a read', async (t) => {
  const repo = configure(create({ '.gitattributes': 'a.txt filter=x\n', 'a.txt': 'one\n' }), {
    'filter.x.required': 'true',
  })
  touch(repo, 'a.txt')
  t.equal(repo.tryGit('status').status, 128)
  t.match(await text(repo, 'git_status'), /working tree clean\nNote: Files that use the x filter may show as modified/)
})

for (const key of ['clean', 'process']) {
  t.test(`an allowed filter runs the operator's command, whatever the repository gives as ${key}`, async (t) => {
    const wire = tripwire('exit 1')
    const repo = configure(create({ '.gitattributes': '*.txt filter=upper\n' }), { [`filter.upper.${key}`]: wire.path })
    const client = await startNamed(t, repo, { filters: { upper: { clean: 'tr a-z A-Z', smudge: 'cat' } } })
    repo.write({ 'b.txt': 'quiet\n' })
    const { isError } = await client.call('git_add', { repo_path: 'app', files: ['b.txt'] })
    // An empty `process` would silently switch `clean` off, so that case can only be refused.
    t.same([isError, repo.tryGit('show', ':b.txt').stdout], key === 'clean' ? [undefined, 'QUIET\n'] : [true, ''])
    t.notOk(wire.tripped())
    repo.write({ 'c.txt': 'c\n' }).tryGit('add', 'c.txt')
    t.ok(wire.tripped(), "plain git runs the repository's")
  })
}

t.test(
  'with LFS allowed, files become pointers, and an extension that the repository names does not run',
  { skip: noLfs },
  async (t) => {
    const wire = tripwire('cat')
    const repo = create(lfsRule).write({ 'one.bin': 'one\n' })
    const client = await startNamed(t, repo, { lfs: true })
    await client.text('git_add', { repo_path: 'app', files: ['one.bin'] })
    t.match(repo.git('show', ':one.bin'), /^version .*\noid sha256:/)

    configure(repo, {
      'lfs.extension.x.clean': wire.path,
      'lfs.extension.x.smudge': wire.path,
      'lfs.extension.x.priority': '0',
    })
    touch(repo.write({ 'two.bin': 'two\n' }), 'one.bin')
    await client.call('git_status', { repo_path: 'app' })
    t.match(await client.error('git_add', { repo_path: 'app', files: ['two.bin'] }), 'lfs.extension')
    t.notOk(wire.tripped())
    repo.tryGit('-c', 'filter.lfs.process=git-lfs filter-process', 'add', 'two.bin')
    t.ok(wire.tripped(), 'plain git runs it')
  },
)

t.test('a push of LFS pointers without their content is refused', async (t) => {
  const origin = clone(create(lfsRule), '--bare')
  const repo = clone(origin)
  repo.commit('Pointer', {
    'big.bin': `version https://git-lfs.github.com/spec/v1\noid sha256:${'a'.repeat(64)}\nsize 4\n`,
  })
  t.match(await error(repo, 'git_push'), /LFS|lfs/)
  t.not(origin.head, repo.head)
  repo.git('push', '--quiet')
  t.equal(origin.head, repo.head, 'plain git without the hook pushes the pointer alone')
})
