import { GatewayError } from '../errors.js'
import { uploadLfsContent } from './lfs.js'
import { branchRef } from './refs.js'
import { type Remote, transfer } from './remote.js'
import type { Repository } from './repository.js'

/** Pushes one commit to one branch, never forced. Returns git's report. */
export async function pushBranch(repo: Repository, remote: Remote, branch: string): Promise<string> {
  // After a push git updates whatever the fetch refspecs map the branch to.
  const hijacking = repo.config.all(`remote.${remote.name}.fetch`).find((refspec) => {
    const [source, destination = 'refs/remotes/'] = refspec.replace(/^\+/, '').split(':')
    return source !== destination && /^(refs\/heads\/|refs\/\*|(?!refs\/))/.test(destination)
  })
  if (hijacking) {
    throw new GatewayError(
      'unsafe_repository',
      `The fetch refspec '${hijacking}' would let a push move local branches.`,
    )
  }
  await uploadLfsContent(repo, remote, branchRef(branch))
  return transfer(repo, 'push', remote, [], [`${branchRef(branch)}:${branchRef(branch)}`])
}
