import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { importCommits } from '../../test/helpers/fast-import.js'
import { seededRandom } from '../../test/helpers/random.js'
import { TestRepository, tempFolder } from '../../test/helpers/repository.js'

/** A clone to measure on, so that the source is only read. Without a source, a generated history. */
export async function prepareRepository(source, commits) {
  const repo = source ? new TestRepository(join(tempFolder(), 'clone')) : generate(commits)
  if (source) new TestRepository(source).git('clone', '--quiet', '.', repo.path)
  // Git reads every file again while the index is no newer than they are.
  await sleep(1100)
  repo.git('status')
  return repo
}

function generate(count) {
  const random = seededRandom(1)
  const content = () =>
    Array.from({ length: 120 }, (_, line) => `line ${line} ${random.chance(0.1) ? random.below(999) : ''}\n`).join('')
  const commits = Array.from({ length: count }, (_, at) => ({
    time: Math.floor(Date.now() / 1000) - (count - at) * 3600,
    files: Object.fromEntries([1, 2, 3].map(() => [`src/${random.below(20)}/${random.below(25)}.txt`, content()])),
  }))
  return importCommits(TestRepository.create(), commits)
}
