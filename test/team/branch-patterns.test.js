import { cpSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { startTeam } from '../helpers/team.js'
import { argumentsFor } from './arguments.js'

// In it main is behind origin/main, topic has gone its own way, and neither old nor topic is on the remote.
const template = tempFolder()
const work = TestRepository.create({ 'a.txt': 'a\n' }, { path: join(template, 'work') })
work.git('branch', 'old')
work.commit('Second', { 'b.txt': 'b\n' })
work.git('branch', 'agent/x')
work.git('checkout', '--quiet', '-b', 'topic', 'old')
work.commit('Topic', { 'c.txt': 'c\n' })
work.git('checkout', '--quiet', 'main')
work.git('init', '--quiet', '--bare', '../origin.git')
work.git('remote', 'add', 'origin', '../origin.git')
work.commit('Upstream', { 'd.txt': 'd\n' })
work.git('push', '--quiet', '--set-upstream', 'origin', 'main')
work.git('reset', '--quiet', '--hard', 'HEAD~1')

const root = tempFolder()
let copies = 0
function copy() {
  const folder = join(root, String(++copies))
  cpSync(template, folder, { recursive: true })
  const [repo, origin] = ['work', 'origin.git'].map((name) => new TestRepository(join(folder, name)))
  const guarded = (each) =>
    each.git('for-each-ref', 'refs/heads', 'refs/tags').replace(/^.*refs\/heads\/agent\/.*\n?/gm, '')
  return { repo, origin, guardedRefs: () => `${guarded(repo)}\n\n${guarded(origin)}` }
}

const rights = { mode: 'remote-write', repositories: ['*'] }
const gateway = await startTeam(t, {
  mode: 'remote-write',
  workers: 2,
  allow_dir: root,
  principals: {
    agent: { ...rights, branches: ['agent/*'] },
    tagger: { ...rights, branches: ['agent/*'], tags: ['nightly-*'] },
    free: rights,
  },
})
const [agent, tagger, free] = await Promise.all(['agent', 'tagger', 'free'].map((name) => gateway.as(name)))

t.test('a token limited to agent/* pushes agent/x, but not main', async (t) => {
  const { repo, origin } = copy()
  const repo_path = repo.path
  await agent.text('git_push', { repo_path, branch: 'agent/x' })
  t.equal(origin.git('rev-parse', 'agent/x'), repo.head)
  t.match(await agent.error('git_push', { repo_path, branch: 'main' }), `'main': your grant has branches: ["agent/*"]`)
})

t.test('tags need patterns of their own', async (t) => {
  const { repo } = copy()
  const repo_path = repo.path
  t.match(await agent.error('git_tag', { repo_path, name: 'nightly-1' }), 'your grant has tags: []')
  t.match(await tagger.error('git_tag', { repo_path, name: 'v1' }), 'your grant has tags: ["nightly-*"]')
  await tagger.text('git_tag', { repo_path, name: 'nightly-1' })
  t.equal(repo.git('tag'), 'nightly-1')
})

const VALUES = { branch_name: 'new', name: 'new', revision: 'topic', onto: 'topic', commits: 'topic', target: 'old' }
const stage = (repo) => repo.write({ 'a.txt': 'changed\n' }).git('add', '.')
/** Where a tool needs more than those values to move a ref. `inSession` runs for each caller. */
const CASES = {
  git_commit: { before: stage, message: 'Change' },
  commit: { before: stage },
  generate_smart_commit: { before: stage, execute: true },
  git_push: { branch: 'topic' },
  git_revert: { commits: 'HEAD' },
  worktree_add: { branch: 'new' },
  merge: {
    into_branch: 'main',
    async inSession(client, session_id) {
      const name = session_id.slice(0, 8)
      await client.text('worktree_add', { session_id, name, branch: `agent/${name}`, base_branch: 'topic' })
      return { branch: `agent/${name}` }
    },
  },
  git_continue: { before: (repo) => repo.git('merge', '--no-commit', 'topic') },
  undo_operation: {
    before: async (repo, values) => {
      const made = await free.call('git_create_branch', { repo_path: repo.path, branch_name: 'new' })
      values.operation_id = made._meta.operation_id
    },
  },
}

t.test('no tool moves a ref outside the patterns, where an unlimited caller would', async (t) => {
  const writes = (await free.mcp.listTools()).tools.filter(({ annotations }) => !annotations.readOnlyHint).values()
  const able = []
  const walk = async () => {
    for (const tool of writes) {
      const { repo, guardedRefs } = copy()
      const { before, inSession, ...values } = { ...VALUES, ...CASES[tool.name] }
      await before?.(repo, values)
      const attempt = async (client) => {
        const [session_id] = /[\da-f-]{36}/.exec(await client.text('session_start', { repo_root: repo.path }))
        const own = await inSession?.(client, session_id)
        const result = await client.call(tool.name, argumentsFor(tool, repo.path, { ...values, ...own, session_id }))
        const { confirmation_id } = result.structuredContent ?? {}
        return confirmation_id ? client.call(tool.name, { confirmation_id, session_id }) : result
      }
      const refs = guardedRefs()
      const { text } = await attempt(agent)
      t.equal(guardedRefs(), refs, tool.name)
      await attempt(free)
      if (guardedRefs() !== refs) able.push([tool.name, /your grant has/.test(text) || text])
    }
  }
  await Promise.all([walk(), walk()])
  const expected = [
    ...Object.keys(CASES),
    ...['git_create_branch', 'git_pull', 'safe_git_reset', 'git_merge', 'git_rebase', 'git_cherry_pick', 'git_tag'],
  ]
  t.same(Object.fromEntries(able), Object.fromEntries(expected.map((name) => [name, true])))
})
