import { isRefusal } from '../../forge/failures.js'
import type { Hosted } from './hosted.js'

/** GitHub and GitLab are asked about each. */
const MOST_AUTHORS = 50

/** The authors who cannot push to the project, and whose words therefore weigh less. */
export async function findOutsiders({ forge, repo }: Hosted, written: { author: string }[]): Promise<Set<string>> {
  const authors = [...new Set(written.map(({ author }) => author))]
  if (authors.length > MOST_AUTHORS)
    repo.context.note(`Only the first ${MOST_AUTHORS} authors are marked if they cannot push.`)
  try {
    return new Set(await forge.outsiders(authors.slice(0, MOST_AUTHORS)))
  } catch (error) {
    if (!isRefusal(error)) throw error
    repo.context.note('The host does not tell this token which authors can push, so none is marked.')
    return new Set()
  }
}
