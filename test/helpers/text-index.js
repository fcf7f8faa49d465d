import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { deserialize } from 'node:v8'
import { brotliDecompressSync } from 'node:zlib'
import { until } from './wait.js'

/** Every commit that `search_history` finds, with its cursor followed. */
export async function searchAll(client, args, cursor = undefined) {
  const commits = []
  do {
    const page = await client.json('search_history', { ...args, cursor })
    commits.push(...page.commits)
    cursor = page.cursor
  } while (cursor)
  return commits
}

export const textSegments = (cache) =>
  readdirSync(cache, { recursive: true })
    .filter((name) => name.endsWith('.text'))
    .map((name) => join(cache, name))

function readIfThere(file) {
  try {
    return readFileSync(file)
  } catch (error) {
    if (error.code !== 'ENOENT') throw error
  }
}

/** All that someone who reads the cache folder could unpack. */
export function storedText(cache) {
  const blocks = textSegments(cache).flatMap((file) => {
    const bytes = readIfThere(file)
    if (!bytes) return []
    const { offsets } = deserialize(bytes.subarray(4, 4 + bytes.readUInt32LE()))
    const packed = bytes.subarray(bytes.length - offsets.at(-1))
    return [...offsets.slice(1)].map((end, at) => brotliDecompressSync(packed.subarray(offsets[at], end)))
  })
  return Buffer.concat(blocks).toString()
}

/** Searches until git has to compare no more than `leftToGit` batches. `git` is the gateway's `watchedGit`. */
export function indexed({ client, git }, repo, leftToGit = 0) {
  return until(async () => {
    git.takeRuns()
    await client.json('search_history', { repo_path: repo.path, query: 'never written' })
    return git.takeRuns().filter((run) => run.includes('-Gnever written')).length <= leftToGit
  })
}
