import { createRequire } from 'node:module'
import { join } from 'node:path'
import { playReview } from '../helpers/forge/review.js'
import { playScenario } from '../helpers/forge/scenario.js'
import { cli } from '../helpers/team.js'

/** The folder in which .ci/run has installed the hosts' published descriptions. */
export const FOLDER = process.env.FORGE_DESCRIPTIONS
export const skip = !FOLDER && 'FORGE_DESCRIPTIONS is not set; see .ci/run'
export const load = (name) => createRequire(join(FOLDER, 'index.js'))(name)

/** Plays the scenarios, the host's own rules and doctor, and gives all that passed between the gateway and the stand-in. */
export async function recordExchanges(t, host, playRules, content = undefined) {
  const clients = await playScenario(t, host, content)
  const { gateway, agent } = clients
  await playReview(t, host, clients)
  await playRules(t, host, clients)
  t.equal((await cli(['doctor', '--config', gateway.config.path])).code, 0)
  return { exchanges: host.exchanges, agent }
}

export const unusedRoutes = ({ routes, exchanges }) =>
  Object.keys(routes).filter((route) => !exchanges.some((exchange) => exchange.route === route))
