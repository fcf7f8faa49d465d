// Asks as a clone does, and drops the pack: twenty gits would take half an hour to index a large one.
// Usage: node bench/plain-git/download.js <url> <commit>
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { request } from 'node:http'
import { pkt } from '../../test/helpers/pkt.js'

const [url, commit] = process.argv.slice(2)

/** Gives the last four bytes of the answer. */
async function post(command, lines) {
  const headers = { 'git-protocol': 'version=2', 'content-type': 'application/x-git-upload-pack-request' }
  const body = `${pkt(`command=${command}`)}0001${lines.map(pkt).join('')}0000`
  const [answer] = await once(request(`${url}/git-upload-pack`, { method: 'POST', headers }).end(body), 'response')
  let last = ''
  for await (const chunk of answer) last = (last + chunk.subarray(-4).toString('latin1')).slice(-4)
  return last
}

await post('ls-refs', ['peel', 'symrefs'])
assert.equal(await post('fetch', ['ofs-delta', 'include-tag', 'no-progress', `want ${commit}`, 'done']), '0000')
