import { spawnSync } from 'node:child_process'
import { renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { callConfirmed } from './sessions.js'

/** The two ways in which editors save. */
export const SAVES = {
  'in place': (path, text) => writeFileSync(path, text),
  'by rename'(path, text) {
    const draft = join(path, '../../.git/draft')
    writeFileSync(draft, text)
    renameSync(draft, path)
  },
}

/** Each rewrites every file of `withManyFiles`. `prepare` runs first, with plain git or with the tool. */
export const WRITES = {
  checkout: { tool: 'git_checkout', args: { branch_name: 'side' } },
  merge: { tool: 'git_merge', args: { revision: 'side' } },
  rebase: { tool: 'git_rebase', args: { onto: 'side' } },
  pick: { tool: 'git_cherry_pick', args: { commits: ['side'] } },
  reset: { tool: 'safe_git_reset', args: { target: 'side', mode: '--hard' } },
  stash: { tool: 'stash_and_isolate', prepare: (repo) => repo.git('restore', '--source=side', 'files') },
  undo: { tool: 'undo_operation', prepare: (_, call) => call('git_merge', { revision: 'side' }) },
}

/** `side` changes `count` files, and `main` another one. */
export function withManyFiles(create, count) {
  const names = Array.from({ length: count }, (_, at) => `files/${at}.txt`)
  const filled = (text) => Object.fromEntries(names.map((name) => [name, `${text} ${name}\n`]))
  const repo = create(filled('base'))
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.commit('Side', filled('side'))
  repo.git('checkout', '--quiet', 'main')
  return { repo, names, start: repo.commit('Main', { 'main.txt': 'main\n' }) }
}

/** Runs a write from the start, and `beside` with it. Gives the result and the milliseconds that it took. */
export async function timedWrite(client, { repo, start }, { tool, args, prepare }, beside = async () => {}) {
  const call = (name, input) => callConfirmed(client, name, { repo_path: repo.path, ...input })
  repo.git('checkout', '--quiet', '--force', '-B', 'main', start)
  rmSync(join(repo.path, '.git/mcp-gateway/operations'), { recursive: true, force: true })
  await prepare?.(repo, call)
  const began = performance.now()
  const ended = call(tool, args).then((result) => ({ result, ms: performance.now() - began }))
  await beside()
  return ended
}

/**
 * Saves `count` different files at random moments within `ms` of a write's start. A save is lost unless its file has
 * it, or the write was one that puts local changes away and has kept it. `strays` are other files that differ from HEAD.
 */
export async function saveDuring(client, world, write, { save, count, ms, random }) {
  const { repo, names } = world
  const marks = new Map()
  while (marks.size < count) marks.set(random.pick(names), `saved-${marks.size}-${performance.now()}`)
  const moments = Array.from({ length: 1000 }, (_, at) => (at * ms) / 1000)
  const saveLater = ([name, mark]) => sleep(random.pick(moments)).then(() => save(join(repo.path, name), `${mark}\n`))
  const { result } = await timedWrite(client, world, write, () => Promise.all([...marks].map(saveLater)))
  const isKept = {
    safe_git_reset: (_, mark) =>
      spawnSync('grep', ['-rqF', mark, join(repo.path, '.git/mcp-gateway/operations')]).status === 0,
    stash_and_isolate: (name, mark) => repo.tryGit('show', `stash:${name}`).stdout === `${mark}\n`,
  }[write.tool]
  const lost = [...marks].filter(
    ([name, mark]) => repo.read(name) !== `${mark}\n` && (result.isError || !isKept?.(name, mark)),
  )
  const differing = repo.git('diff', '--name-only', 'HEAD').split('\n').filter(Boolean)
  const wasDirty = result.isError && write.tool === 'stash_and_isolate'
  const strays = wasDirty ? [] : differing.filter((name) => !marks.has(name))
  return { lost: lost.map(([name]) => name), strays, result }
}
