import { join } from 'node:path'
import { startGateway } from './gateway.js'
import { TestRepository, tempFolder } from './repository.js'

/** A gateway over a new root, with a client, and a way to make repositories under that root. */
export async function startTelemetry(t, args = [], { root = tempFolder(), cache = tempFolder(), env, token } = {}) {
  const gateway = await startGateway(t, ['--allow-dir', root, '--cache-dir', cache, ...args], { env })
  const client = await gateway.connect({ token })
  let made = 0
  const newPath = () => join(root, `repo-${made++}`)
  return {
    gateway,
    client,
    root,
    cache,
    newPath,
    newRepo: (files, init) => TestRepository.create(files, { path: newPath(), init }),
    /** The envelope's `data`, with its confidence as `confidence`. */
    async ask(name, repo, input = {}) {
      const { data, confidence_score } = await client.json(name, { repo_path: repo.path, ...input })
      return { ...data, confidence: confidence_score }
    },
    refusal: async (name, repo, input = {}) =>
      JSON.parse(await client.error(name, { repo_path: repo.path, ...input })).data.error,
  }
}

export const secondsAgo = (seconds) => Math.floor(Date.now() / 1000) - seconds

/** For `git(...)`: makes a command's reflog entries and commits bear this time. */
export const at = (time) => ({ env: { GIT_COMMITTER_DATE: `@${time} +0000`, GIT_AUTHOR_DATE: `@${time} +0000` } })

/** Lines that no other name shares, so that git pairs a rename with the right file. */
export const linesOf = (name, count = 20) => Array.from({ length: count }, (_, line) => `${name} ${line}\n`).join('')

/** What git itself counts, under the names of `get_developer_velocity`. */
export function gitTotals(repo, ...args) {
  const rows = [...repo.git('log', '--numstat', '--find-renames', '--format=', ...args).matchAll(/^(\d+)\t(\d+)\t/gm)]
  return {
    total_commits: Number(repo.git('rev-list', '--count', 'HEAD', ...args)),
    total_additions: rows.reduce((sum, row) => sum + Number(row[1]), 0),
    total_deletions: rows.reduce((sum, row) => sum + Number(row[2]), 0),
  }
}
