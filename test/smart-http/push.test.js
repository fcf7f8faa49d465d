import { randomBytes } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import t from 'tap'
import { upstream, writer } from '../helpers/clones.js'
import { packOf, pushBody, startDoor, WORKFLOW, ZERO } from '../helpers/door.js'
import { GITHUB_TOKEN } from '../helpers/secrets.js'
import { Visitor } from '../helpers/visitor.js'
import { until } from '../helpers/wait.js'
import { startGitHost } from '../team/git-host.js'

const host = await startGitHost(t, upstream().bare)
const door = await startDoor(t, {
  remote: { bare: host.bare },
  console: true,
  repository: { url: host.url, credentials: { token_file: host.tokenFile }, approval: { paths: ['.github/**'] } },
  principals: { lead: { repositories: ['*'], oversight: 'approve' }, free: writer('free', { clone: true }) },
})
const { tip, clone, gateway } = door
const lead = await Visitor.signedIn(gateway, 'lead')
const box = await door.sandbox()
const start = box.head
const onHost = (id) => host.bare.tryGit('cat-file', '-e', id).status === 0
const approve = async (id) => (await lead.openApproval(id))()
const approvalsIn = (text) => [...text.matchAll(/approvals\/(\w+)/g)].map(([, id]) => id)

/** One commit on top of `from`, under a branch of the sandbox. */
function branch(name, files = { [`${name}.txt`]: 'x\n' }, from = start) {
  box.git('checkout', '--quiet', '-B', name, from)
  return box.commit(`Work on ${name}`, files)
}

t.test('each ref of a push is judged by itself, unless it is atomic', async (t) => {
  const [good, bad] = [branch('agent/good'), branch('agent/bad', { 'b.txt': GITHUB_TOKEN })]
  box.git('tag', '--annotate', '--message=One', 'v1', good)
  const refs = ['agent/good', 'agent/bad', 'v1', 'agent/good:refs/heads/outside', 'agent/good:refs/notes/x']
  for (const some of [refs, refs.slice(0, 2)])
    t.match((await box.ask('push', '--atomic', 'origin', ...some)).stderr, 'agent/good (atomic:')
  t.notOk(onHost(good))
  const { stdout } = await box.ask('push', '--porcelain', 'origin', ...refs)
  const verdicts = Object.fromEntries(
    [...stdout.matchAll(/:refs\/(\S+)\t\[(?:remote rejected\] \((\w+)|new)/g)].map(([, ref, rule]) => [
      ref,
      rule ?? 'ok',
    ]),
  )
  t.strictSame(verdicts, {
    'heads/agent/good': 'ok',
    'heads/agent/bad': 'contents',
    'tags/v1': 'ok',
    'heads/outside': 'grant',
    'notes/x': 'name',
  })
  t.strictSame(
    [tip('agent/good'), tip('v1'), onHost(bad), clone.tryGit('cat-file', '-e', bad).status],
    [good, box.git('rev-parse', 'v1'), false, 1],
  )
  t.equal(clone.tryGit('fsck', '--no-dangling').status, 0)
})

t.test('a branch is forced and deleted by its owner alone, and a large push works', async (t) => {
  branch('agent/mine', { 'large.bin': randomBytes(3e6) })
  await box.must('push', 'origin', 'agent/mine')
  const other = await door.sandbox('bob', ['--depth=1'])
  other.commit('From a shallow clone')
  t.match((await other.ask('push', '--force', 'origin', 'HEAD:agent/mine')).stderr, '(owner:')
  await other.must('push', 'origin', 'HEAD:refs/heads/agent/shallow')
  const rewritten = branch('agent/mine')
  await box.must('push', '--force-with-lease', 'origin', 'agent/mine')
  t.equal(tip('agent/mine'), rewritten)
  await box.must('push', 'origin', ':agent/mine')
  t.strictSame([tip('agent/mine'), clone.git('for-each-ref', 'refs/remotes/origin/agent/mine')], ['', ''])
  t.match((await box.ask('push', 'origin', ':refs/tags/v1')).stderr, '(tag:')
  t.match((await box.ask('push', '--force', door.url('free'), ':main')).stderr, '(default-branch:')
})

t.test('history that only a tag reaches is not checked again, though the client leaves it out', async (t) => {
  const old = branch('old', { 'old.txt': GITHUB_TOKEN })
  box.git('tag', 'v0', box.commit('The old release'))
  box.git('push', '--quiet', host.bare.path, 'v0')
  const fix = branch('agent/old-fix', undefined, old)
  await box.must('push', 'origin', 'agent/old-fix')
  t.equal(tip('agent/old-fix'), fix)
})

t.test("the name of another's unpushed branch is taken", async (t) => {
  await (await gateway.as('bob')).text('worktree_add', { branch: 'agent/draft' })
  t.match((await box.ask('push', 'origin', 'agent/good:refs/heads/agent/draft')).stderr, "(owner: 'agent/draft'")
})

t.test("a push to the followed branch shows in the checkout, and the host's words reach the client", async (t) => {
  branch('main', { 'a.txt': 'pushed\n' })
  const hook = join(host.bare.path, 'hooks/update')
  writeFileSync(hook, '#!/bin/sh\necho "Hello $1"\ntest "$1" != refs/heads/agent/frozen\n', { mode: 0o755 })
  const { stderr } = await box.ask('push', door.url('free'), 'main', 'main:agent/frozen')
  t.match(stderr, /remote: Hello refs\/heads\/main[\s\S]*agent\/frozen \(remote: .*hook declined/)
  t.match(await (await gateway.as('ann')).text('read_file', { path: 'a.txt' }), 'pushed')
  const declined = branch('agent/frozen')
  await box.ask('push', 'origin', 'agent/frozen')
  t.equal(clone.tryGit('cat-file', '-e', declined).status, 1, 'what the host refuses is not kept')
})

t.test('with -o wait git waits for the decision, and other options are refused', async (t) => {
  const waiting = async (name) => {
    const commit = branch(name, { [WORKFLOW]: `${name}\n` })
    const [id] = approvalsIn((await box.ask('push', 'origin', name)).stderr)
    const answer = box.ask('push', '-o', 'wait', 'origin', name)
    await until(async () => (await door.series('plain_git_awaiting_approval')) === 1)
    return { commit, id, answer }
  }
  const yes = await waiting('agent/yes')
  await approve(yes.id)
  t.match(await yes.answer, { code: 0, stderr: /Waiting for approval[\s\S]*approved by lead and sent/ })
  t.equal(tip('agent/yes'), yes.commit)
  const no = await waiting('agent/no')
  await lead.post(`/approvals/${no.id}/reject`, {
    ...(await lead.form(`/approvals/${no.id}`, `/approvals/${no.id}/reject`)),
    reason: 'Not now.',
  })
  t.match(await no.answer, { code: 1, stderr: 'Not now.' })
  t.match(
    (await box.ask('push', 'origin', 'agent/no')).stderr,
    'rejected by lead: Not now.',
    'the same push again gives the decision',
  )
  t.match(
    (await box.ask('push', '-o', 'ci.skip', 'origin', 'agent/good:agent/skip')).stderr,
    "The only push option is 'wait'",
  )
})

t.test('an atomic push goes out whole, when the last of its requests is approved', async (t) => {
  const commits = [
    branch('agent/a', { [WORKFLOW]: 'a\n' }),
    branch('agent/b', { [WORKFLOW]: 'b\n' }),
    branch('agent/c'),
  ]
  const names = ['agent/a', 'agent/b', 'agent/c']
  const [one, two] = approvalsIn((await box.ask('push', '--atomic', 'origin', ...names)).stderr)
  await approve(one)
  t.strictSame(names.map(tip), ['', '', ''])
  await approve(two)
  t.strictSame(names.map(tip), commits)
  t.match((await lead.get(`/approvals/${one}`)).text, 'and sent')
})

t.test('only what the client sent or the host has is published', async (t) => {
  clone.git('config', 'user.name', 'Agent')
  clone.git('config', 'user.email', 'agent@example.com')
  clone.git('checkout', '--quiet', '-b', 'unpushed', start)
  const hidden = clone.commit('Private', { 'private.txt': 'private\n'.repeat(100) })
  const send = (id, pack) => door.post('git-receive-pack', pushBody([[ZERO, id, 'refs/heads/agent/leak']], pack))
  t.match(await send(hidden, packOf(box, [])), 'ng refs/heads/agent/leak provenance:', 'a commit by its id')

  const thief = clone.clone()
  const sameTree = thief.git('commit-tree', `${hidden}^{tree}`, '-p', start, '-m', 'Mine')
  t.match(await send(sameTree, packOf(thief, [sameTree, `^${hidden}^{tree}`, `^${start}`])), 'provenance:', 'its tree')
  const onTop = thief.commit('More', { 'private.txt': `${'private\n'.repeat(100)}more\n` })
  t.match(
    await send(onTop, packOf(thief, [onTop, `^${hidden}`], ['--thin'])),
    /ng .*does not accept the pack/,
    'a delta against it',
  )
  t.strictSame([tip('agent/leak'), onHost(hidden)], ['', false])
})

t.test('the mistakes of other proxies are not made', async (t) => {
  const send = (commands, pack, options) => door.post('git-receive-pack', pushBody(commands, pack), options)
  const create = (id, name) => [ZERO, id, `refs/heads/${name}`]
  const stray = branch('stray', { 'stray.txt': 'not asked for\n' })
  const clean = branch('agent/PACK', { PACK: 'PACK\0\0\0\x02\0\0\0\x01' })
  t.match(
    await send([create(clean, 'agent/PACK')], packOf(box, [clean, stray, `^${start}`])),
    'ok refs/heads/agent/PACK',
    'the pack is found by lengths',
  )
  t.strictSame(
    [onHost(stray), clone.tryGit('cat-file', '-e', stray).status],
    [false, 1],
    "the client's pack is never relayed or kept",
  )

  const parent = branch('guarded', { [WORKFLOW]: 'parent\n' })
  const child = branch('agent/child', { [WORKFLOW]: null }, parent)
  t.match(
    await send([create(clean, 'agent/first'), create(child, 'agent/child')], packOf(box, [child, `^${start}`])),
    /ok \S+first\n.*ng \S+child approval:/s,
    'every command, with all that the host lacks',
  )

  for (const name of ['agent/../main', 'agent/x.lock', 'agent//x', '../../mcp-gateway'])
    t.match(await send([create(clean, name)], packOf(box, [])), `ng refs/heads/${name} name:`)
  const blob = box.git('rev-parse', `${start}:a.txt`)
  t.match(await send([[ZERO, blob, 'refs/tags/v-blob']], packOf(box, [])), 'must lead to a commit')
  t.match(
    await send([[start, clean, 'refs/heads/agent/good']], packOf(box, [])),
    'ng refs/heads/agent/good lease:',
    'the ids that are sent are the ones checked',
  )
  const dotGit = box.git(
    'commit-tree',
    box.git('mktree', { input: `040000 tree ${box.git('rev-parse', `${start}^{tree}`)}\t.git\n` }),
    '-m',
    'Evil',
  )
  t.match(await send([create(dotGit, 'agent/dot')], packOf(box, [dotGit])), 'does not accept the pack')

  const zipped = gzipSync(pushBody([create(stray, 'agent/zipped')], packOf(box, [stray, `^${start}`])))
  t.match(
    await door.post('git-receive-pack', zipped, { headers: { 'content-encoding': 'gzip' } }),
    'ok refs/heads/agent/zipped',
  )
  t.strictSame(door.quarantined(), [])
})

t.test('without lfs, a pointer is refused and the client is told why', async (t) => {
  branch('agent/pointer', {
    'film.mp4': `version https://git-lfs.github.com/spec/v1\noid sha256:${'ab'.repeat(32)}\nsize 9\n`,
  })
  t.match((await box.ask('push', 'origin', 'agent/pointer')).stderr, 'film.mp4 is an LFS pointer')
  t.match(
    await door.post('info/lfs/objects/batch', JSON.stringify({ operation: 'download', objects: [] })),
    'LFS is off',
  )
})
