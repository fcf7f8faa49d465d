import { GitHubStandIn } from '../../test/helpers/forge/github.js'
import { startOn, teamOn } from '../../test/helpers/forge/scenario.js'
import { tempFolder } from '../../test/helpers/repository.js'
import { startTeam } from '../../test/helpers/team.js'
import { createShop, playExamples, playPullRequests } from './examples.js'

const MOST_LINES = 24

/** Plays the examples against the built gateway. Returns each tool's `{args, text, isError}`. */
export async function runExamples() {
  const root = tempFolder()
  const world = createShop(root)
  const stops = []
  const results = {}
  const t = { teardown: (stop) => stops.unshift(stop) }
  const agent = { repositories: ['*'], mode: 'remote-write', author: { name: 'Agent', email: 'agent@example.com' } }
  /** `place` is this machine's, and `shownAs` stands for it. */
  const stage = (client, place, shownAs) => {
    const call = (tool, args, expected = 'text') => client[expected](tool, args)
    const show = async (tool, args, expected) => {
      const lines = (await call(tool, args, expected))
        .replaceAll(place, shownAs)
        .replace(/gmc_\w+/, 'gmc_…')
        .trimEnd()
        .split('\n')
      const text = [...lines.slice(0, MOST_LINES), ...(lines.length > MOST_LINES ? ['…'] : [])].join('\n')
      results[tool] = { args, text, ...(expected === 'error' && { isError: true }) }
    }
    return { show, call }
  }
  try {
    const gateway = await startTeam(t, {
      mode: 'remote-write',
      repositories: { shop: { path: world.repo.path }, origin: { path: world.origin.path } },
      principals: { agent },
    })
    await playExamples(stage(await gateway.as('agent', { era: 2025 }), root, '/srv/git'), world)
    const host = await GitHubStandIn.start(t)
    const hosted = await startOn(t, host, {
      ...teamOn(host),
      public_url: 'https://git-mcp.example.com',
      principals: { agent: { ...agent, clone: true }, lead: agent },
    })
    await playPullRequests(stage(hosted.agent, host.origin, 'https://git.example.com'), host)
  } finally {
    for (const stop of stops) await stop()
  }
  return results
}
