import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { remoteBranchesNamed } from '../../git/branch.js'
import { requireMessage } from '../../git/commit.js'
import { branchRef, listRefs, requireRefName } from '../../git/refs.js'
import { resolveCommit } from '../../git/revisions.js'
import { createTag } from '../../git/tag.js'
import { defineTool } from '../define.js'
import { optionalNonEmpty, optionalText, RepoPath, text } from '../schemas.js'

export const gitTag = defineTool({
  name: 'git_tag',
  description: 'Create a tag. It never moves an existing one.',
  effect: 'write',
  input: Type.Object({
    repo_path: RepoPath,
    name: text('Such as v1.2.0'),
    revision: optionalNonEmpty('Default HEAD'),
    message: optionalText('Makes it annotated'),
  }),
  async run({ name, revision = 'HEAD', message }, { repo }) {
    requireRefName('tag name', name)
    const ref = `refs/tags/${name}`
    // Git prefers a tag to a branch of the same spelling, so this one would stand in for the branch everywhere.
    const spellings = [ref, branchRef(name), `refs/${name}`, `refs/remotes/${name}`, `refs/remotes/${name}/HEAD`]
    const [taken] = [...(await listRefs(repo, spellings)), ...(await remoteBranchesNamed(repo, name))]
    if (taken)
      throw new GatewayError(
        'wrong_state',
        taken.name === ref
          ? `tag already exists: ${name}`
          : `A tag may not take a branch's name: ${taken.name} exists.`,
      )
    const commit = await resolveCommit(repo, revision)
    if (message !== undefined) {
      requireMessage(message)
      repo.requireIdentity()
    }
    return {
      changes: { refs: [ref] },
      async apply() {
        await createTag(repo, name, commit, message)
        return `Created tag '${name}' at ${commit}`
      },
    }
  },
})
