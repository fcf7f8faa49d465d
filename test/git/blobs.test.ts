import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { findObject } from '../../src/git/caches/resolver.js'
import { extractBlobs, readBlobBytes, streamBlob } from '../../src/git/objects.js'
import { open } from '../helpers/open-repository.js'
import { joined } from '../helpers/property.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'

const SMALL = 128 * 1024
const everyByte = (length) => Buffer.from(Array.from({ length }, (_, at) => (at * 7) % 256))
const contents = [
  ...[0, 1, 256, SMALL - 1, SMALL, SMALL + 1, 5 * SMALL].map(everyByte),
  ...['\n', `${'0'.repeat(40)} blob 3\nabc\n`, 'HEAD missing\n'].map((text) => Buffer.from(text)),
]
const source = TestRepository.create(Object.fromEntries(contents.map((bytes, at) => [at, bytes])))
const ids = contents.map((_, at) => source.git('rev-parse', `HEAD:${at}`))
// A pack folder that has just changed keeps questions from the shared process.
await sleep(25)
const repo = await open(source)

t.test('blobs of every size come back whole, with other questions between them', async (t) => {
  const folder = tempFolder()
  const [read, streamed, found] = await Promise.all([
    Promise.all(ids.map((id) => readBlobBytes(repo, id))),
    Promise.all(ids.map((id) => joined(streamBlob(repo, id)))),
    Promise.all(['HEAD', 'missing'].map((name) => findObject(repo, name))),
    extractBlobs(repo, ids, folder),
  ])
  for (const [at, bytes] of contents.entries()) {
    const copies = [read[at], Buffer.from(streamed[at], 'latin1'), readFileSync(join(folder, ids[at]))]
    t.ok(
      copies.every((copy) => copy.equals(bytes)),
      `${bytes.length} bytes`,
    )
  }
  t.same([found[0].id, found[1]], [source.head, undefined])
})

t.test('only a large blob starts a git of its own', async (t) => {
  let starts = 0
  repo.context.onExit = () => starts++
  for (const id of ids) await readBlobBytes(repo, id)
  t.equal(starts, contents.filter(({ length }) => length > SMALL).length)
})

t.test('a blob that git lacks is an error', async (t) => {
  const missing = '1'.repeat(40)
  await t.rejects(readBlobBytes(repo, missing), /git cat-file/)
  await t.rejects(extractBlobs(repo, [ids[1], missing], tempFolder()), /no longer has the object 1{40}/)
})
