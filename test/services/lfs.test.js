import { existsSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { serve, sha256, startTeam } from '../helpers/team.js'
import { until } from '../helpers/wait.js'
import { startGitHost } from '../team/git-host.js'

const pointer = (text) =>
  `version https://git-lfs.github.com/spec/v1\noid sha256:${sha256(text)}\nsize ${text.length}\n`
const source = TestRepository.create({ '.gitattributes': '*.bin filter=lfs -text\n', 'one.bin': pointer('first') })
const host = await startGitHost(t, source)
host.lfsObjects.set(sha256('first'), 'first')
const folderRemote = source.clone({ flags: ['--bare'] })
const local = folderRemote.clone()
const gateway = await startTeam(t, {
  mode: 'remote-write',
  author: 'Agent <agent@example.com>',
  repositories: {
    web: { url: host.url, lfs: true, hooks: true, fetch_every: '1h', credentials: { token_file: host.tokenFile } },
    local: { path: local.path, lfs: true },
    hub: { path: folderRemote.path },
  },
  principals: { agent: { mode: 'remote-write', repositories: ['*'] } },
})
const client = await gateway.as('agent')
const clone = new TestRepository(join(gateway.config.folder, 'data/repositories/web'))
const repo_path = 'web'
await until(() => existsSync(clone.path))

async function commit(repo, repo_path, files) {
  repo.write(files)
  await client.text('git_add', { repo_path, files: Object.keys(files) })
  await client.text('git_commit', { repo_path, message: 'Change' })
}

t.test('a clone and a pull bring the content', async (t) => {
  t.equal(clone.read('one.bin'), 'first')
  t.match(await client.text('git_status', { repo_path }), 'working tree clean')
  source.commit('Add two', { 'two.bin': pointer('second') })
  source.git('push', '--quiet', host.bare.path, 'main')
  t.match(await client.error('git_pull', { repo_path }), 'No such object')
  t.notOk(existsSync(join(clone.path, 'two.bin')))
  host.lfsObjects.set(sha256('second'), 'second')
  await client.text('git_pull', { repo_path })
  t.equal(clone.read('two.bin'), 'second')
})

t.test('a commit stores a pointer, and the push uploads the content', async (t) => {
  // Installs git-lfs's own pre-push hook, which must not get in the way.
  clone.git('lfs', 'update')
  await commit(clone, repo_path, { 'three.bin': 'third' })
  t.equal(`${clone.git('cat-file', 'blob', 'HEAD:three.bin')}\n`, pointer('third'))
  await client.text('git_push', { repo_path })
  t.equal(String(host.lfsObjects.get(sha256('third'))), 'third')
  t.equal(host.bare.head, clone.head)

  await commit(local, 'local', { 'four.bin': 'fourth' })
  await client.text('git_push', { repo_path: 'local' })
  const oid = sha256('fourth')
  t.equal(folderRemote.read(`lfs/objects/${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid}`), 'fourth')
})

t.test('another LFS server is refused and never contacted', async (t) => {
  let contacts = 0
  const foreign = await serve(t, (_, response) => {
    contacts++
    response.writeHead(404).end()
  })
  const pushed = host.bare.head
  await commit(clone, repo_path, { '.lfsconfig': `[lfs]\n\turl = ${foreign.url}/lfs\n`, 'five.bin': 'fifth' })
  t.match(await client.error('git_push', { repo_path }), 'sets lfs.url to an LFS server other than')
  t.equal(host.bare.head, pushed)

  clone.git('checkout', '--quiet', '-b', 'absent')
  await commit(clone, repo_path, { 'six.bin': pointer('nowhere') })
  await client.text('git_checkout', { repo_path, branch_name: 'main' })
  await client.text('git_checkout', { repo_path, branch_name: 'absent' })
  t.equal(clone.read('six.bin'), pointer('nowhere'), 'a local write leaves a pointer rather than use the network')
  t.equal(contacts, 0)
})

t.test('an LFS extension is refused and never run', async (t) => {
  const mark = join(tempFolder(), 'ran')
  local.git('config', 'lfs.extension.x.clean', `touch ${mark}`)
  local.write({ 'seven.bin': 'seventh' })
  t.match(await client.error('git_add', { repo_path: 'local', files: ['seven.bin'] }), 'sets lfs.extension.x.clean')
  t.notOk(existsSync(mark))
})
