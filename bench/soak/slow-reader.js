import { once } from 'node:events'
import { request } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { bearer } from '../../test/helpers/team.js'
import { readReply, toolCall } from '../harness/call.js'
import { withoutStalenessNotes } from './repositories.js'

const CALLS = 8
const BYTES_PER_READ = 8192
const PAUSE_MS = 50

/** Asks for large answers in batches until `end`, and takes them in sips. Resolves with how many were right. */
export async function readSlowly({ gateway, repositories, random }, end, { failures, problems }) {
  const headers = { 'content-type': 'application/json', ...bearer(gateway.config.tokens.slow) }
  let right = 0
  while (Date.now() < end) {
    const repository = random.pick(repositories)
    const call = (_, id) => toolCall('git_show', { repo_path: repository.name, revision: 'HEAD:large.txt' }, id)
    const began = Date.now()
    const outgoing = request(`${gateway.url}/mcp`, { method: 'POST', headers, agent: false })
    const [response] = await once(outgoing.end(JSON.stringify(Array.from({ length: CALLS }, call))), 'response')
    const ended = Date.now()
    for (const answer of JSON.parse(await sip(response))) {
      const { isError, text } = withoutStalenessNotes(repository, readReply(response.statusCode, answer))
      if (isError) failures.push({ caller: 'slow', repository, began, ended, text })
      else if (text === repository.large) right++
      else problems.push(`wrong answer for a slow reader on ${repository.name}: ${text.slice(0, 200)}`)
    }
  }
  return right
}

async function sip(response) {
  const chunks = []
  for await (const chunk of response) {
    chunks.push(chunk)
    await sleep((PAUSE_MS * chunk.length) / BYTES_PER_READ)
  }
  return Buffer.concat(chunks).toString()
}
