import { Type } from 'typebox'
import { remoteLines } from '../../git/remote-list.js'
import { defineTool } from '../define.js'
import { WorkingDir } from './shared.js'

export const remoteList = defineTool({
  name: 'remote_list',
  description: 'List the remotes with their fetch and push addresses.',
  effect: 'read',
  mode: 'read-remote',
  hints: { openWorld: false },
  input: Type.Object({ working_dir: WorkingDir }),
  async run(_, { repo }) {
    // A partial clone adds its filter after the direction.
    const entries = (await remoteLines(repo)).flatMap(
      (line) => /^.*\t.* \((?:fetch|push)\)/.exec(line)?.[0].replace('\t', ' ') ?? [],
    )
    return `${entries.length} remote(s):\n${entries.map((entry) => `  ${entry}\n`).join('')}`
  },
})
