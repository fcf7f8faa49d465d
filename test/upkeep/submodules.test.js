import { existsSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startManaged, upstream, web } from '../helpers/clones.js'
import { TestRepository } from '../helpers/repository.js'
import { startGitHost } from '../team/git-host.js'

/** Publishes exactly these submodules, each as `[url, commit]`. */
function link({ person, publish }, submodules, files = {}) {
  const entries = Object.entries(submodules)
  const gitmodules = entries.map(([path, [url]]) => `[submodule "${path}"]\n\tpath = ${path}\n\turl = ${url}\n`)
  person.git('rm', '-r', '--quiet', '--cached', '--ignore-unmatch', 'vendor')
  person.write({ '.gitmodules': gitmodules.join(''), ...files }).git('add', '.gitmodules', ...Object.keys(files))
  for (const [path, [, commit]] of entries)
    person.git('update-index', '--add', '--cacheinfo', `160000,${commit},${path}`)
  person.git('commit', '--quiet', '--message=Link')
  return publish()
}

t.test("submodules are kept at their commits, with credentials only for the repository's own host", async (t) => {
  const host = await startGitHost(t, TestRepository.create({ 'a.txt': 'a\n' }))
  const other = await startGitHost(t, TestRepository.create({ 'o.txt': 'o\n' }))
  const beside = (name, files) =>
    upstream({}, TestRepository.create(files).clone({ path: join(host.bare.path, '..', name), flags: ['--bare'] }))
  const [top, lib, deep] = [
    upstream({}, host.bare),
    beside('lib.git', { 'l.txt': '1\n' }),
    beside('deep.git', { 'd.txt': 'd\n' }),
  ]
  link(lib, { 'vendor/deep': ['../deep.git', deep.person.head] })
  const linkLib = (more) => link(top, { 'vendor/lib': ['../lib.git', lib.person.head], ...more })
  linkLib({ 'vendor/other': [other.url, other.bare.head], 'vendor/folder': [deep.bare.path, deep.person.head] })
  const settings = { url: host.url, submodules: true, credentials: { token_file: host.tokenFile } }
  const { clone, ann, whole } = await startManaged(t, settings)
  const readLib = () => ann.text('read_file', { repo_path: 'web/vendor/lib', path: 'l.txt' })
  const publishLib = (text) => {
    lib.person.write({ 'l.txt': text }).git('commit', '--quiet', '--message=Change', 'l.txt')
    lib.publish()
    linkLib()
    return whole('submodules')
  }

  await whole('submodules')
  t.equal(clone.read('vendor/lib/vendor/deep/d.txt'), 'd\n')
  t.ok(other.requests.length > 0)
  t.same(
    other.requests.filter(({ headers }) => headers.authorization),
    [],
    'another host gets no token',
  )
  t.match(
    await ann.text('git_status', web),
    /submodules are behind. vendor\/folder: Its url is a folder.* vendor\/other: git clone/,
  )
  t.notOk(existsSync(join(clone.path, 'vendor/folder/d.txt')))

  await publishLib('2\n')
  t.equal(clone.read('vendor/lib/l.txt'), '2\n')
  t.notMatch(await readLib(), 'Note:')
  t.equal(clone.git('status', '--porcelain'), '')

  clone.write({ 'vendor/lib/l.txt': 'mine\n' })
  await publishLib('3\n')
  t.match(await readLib(), 'vendor/lib: It is held back: it has uncommitted changes')

  const head = link(top, {}, { 'vendor/lib/l.txt': 'vendored\n' })
  await whole('fetch')
  t.match(await ann.text('git_log', web), 'the submodule vendor/lib is to go, and it has uncommitted changes')
  t.equal(clone.read('vendor/lib/l.txt'), 'mine\n')
  clone.write({ 'vendor/lib/l.txt': '2\n' })
  await whole('fetch')
  t.equal(clone.head, head)
  t.same([clone.read('vendor/lib/l.txt'), clone.git('status', '--porcelain', '--ignored')], ['vendored\n', ''])
  t.notOk(existsSync(join(clone.path, 'vendor/lib/.git')))
})
