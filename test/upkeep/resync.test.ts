import t from 'tap'
import { following } from '../../src/journal/following.js'
import { worktreeLockName } from '../../src/journal/locks.js'
import { planUndo } from '../../src/operations/committing/undo.js'
import { planResync } from '../../src/operations/managed/resync.js'
import { whyBehind } from '../../src/operations/managed/standing.js'
import { runWrite } from '../../src/writes/write-path.js'
import { upstream } from '../helpers/clones.js'
import { open } from '../helpers/open-repository.js'

const actor = { principal: 'operator' }

/** A clone whose remote has moved on, and a way to write to it as the gateway does. */
async function behindClone() {
  const { bare, publish } = upstream({ 'a.txt': 'one\n', 'b.txt': 'one\n' })
  const clone = bare.clone()
  const tip = publish({ 'a.txt': 'theirs\n', 'new.txt': 'theirs\n' })
  clone.git('fetch', '--quiet')
  const reopen = () => open(clone, [], { url: bare.path })
  await following.update(await reopen(), () => ({ branch: 'main', placedOn: 'main' }))
  const write = async (plan, confirmed?) => {
    const repo = await reopen()
    const limits = { deadline: Date.now() + 60_000, maxSnapshotBytes: 1e9, snapshotSeconds: 600 }
    const call = {
      tool: 'resync',
      actor,
      confirmed,
      open: async () => repo,
      onRecorded() {},
      onChanged() {},
      ...limits,
    }
    return runWrite(repo, worktreeLockName(repo, repo.top), call, () => plan(repo))
  }
  return { clone, tip, reopen, write }
}

const stateOf = (clone) => [
  clone.git('for-each-ref', 'refs/heads'),
  clone.git('status'),
  clone.git('ls-files', '--stage'),
  clone.git('diff', 'HEAD'),
]

const conflicting = (command) => (clone) => {
  clone.commit('Mine', { 'a.txt': 'mine\n' })
  clone.tryGit(command, 'origin/main')
}

const OBSTACLES = [
  [/drops 1 unpushed commit of main/, (clone) => clone.commit('Mine', { 'c.txt': 'mine\n' })],
  [/discards the changes to a.txt, b.txt/, (clone) => clone.write({ 'a.txt': 'mine\n', 'b.txt': null })],
  [/overwritten: new.txt/, (clone) => clone.write({ 'new.txt': 'mine\n' })],
  [/the branch side was checked out/, (clone) => clone.git('checkout', '--quiet', '-b', 'side')],
  [/gives up the merge/, conflicting('merge')],
  [/gives up the rebase.*1 unpushed commit of main/s, conflicting('rebase')],
]

for (const [preview, hold] of OBSTACLES) {
  t.test(`a resync says what it will do, does it, and can be undone: ${preview.source}`, async (t) => {
    const { clone, tip, reopen, write } = await behindClone()
    hold(clone)
    clone.write({ 'harmless.txt': 'stays\n' })
    const before = stateOf(clone)
    const { confirm, digest } = await write(planResync)
    t.match(confirm.preview, preview)
    t.same(stateOf(clone), before)

    const { operation } = await write(planResync, digest)
    t.equal(clone.head, tip)
    t.equal(clone.git('status', '--short', '--branch'), '## main...origin/main\n?? harmless.txt')
    t.notMatch(clone.git('status'), /rebas|merg/)
    t.equal(await whyBehind(await reopen()), undefined)
    t.match(await write(planResync), { result: /already/ })

    await write((repo) => planUndo(repo, operation.record, actor, 600))
    t.same(stateOf(clone), before)
  })
}

t.test('a resync is refused where it could not end well', async (t) => {
  const { clone, write } = await behindClone()
  await t.rejects(planResync(await open(clone)), /Only the checkout of a managed clone/)
  clone.write({ 'a.txt': 'mine\n' })
  const { digest } = await write(planResync)
  clone.write({ 'b.txt': 'later\n' })
  await t.rejects(write(planResync, digest), /changed since the preview/)
  clone.git('checkout', '--quiet', '--detach')
  clone.git('worktree', 'add', '--quiet', '.worktrees/other', 'main')
  await t.rejects(write(planResync), /main is checked out in another worktree/)
})
