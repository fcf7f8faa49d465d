import { browse } from './browse/index.js'
import { core } from './core/index.js'
import type { PromptDeclaration, ResourceDeclaration } from './define.js'
import { edit } from './edit/index.js'
import { insights } from './insights/index.js'
import { pullRequests } from './pull-requests/index.js'
import { GROUP_NAMES } from './selection.js'
import { telemetry } from './telemetry/index.js'
import { prompts } from './telemetry/prompts.js'
import { resources } from './telemetry/resources.js'
import { completeTool, promptTool, resourceTool, type Tool } from './tool.js'
import { undo } from './undo/index.js'
import { workflow } from './workflow/index.js'

export const RESOURCES: ResourceDeclaration[] = resources
export const PROMPTS: PromptDeclaration[] = prompts

/** In the order of `tools/list`. */
export const TOOLS: Tool[] = [core, telemetry, workflow, undo, browse, insights, edit, pullRequests].flatMap(
  (toolset) => toolset.tools.map((tool) => completeTool(toolset, tool)),
)

const BY_NAME = new Map(
  [
    ...TOOLS,
    ...RESOURCES.map((resource) => resourceTool(telemetry, resource)),
    ...PROMPTS.map((prompt) => promptTool(telemetry, prompt)),
  ].map((tool) => [tool.name, tool]),
)

/** A tool by its name, a resource as `resource:<uri>`, or a prompt as `prompt:<name>`. */
export function findTool(name: string): Tool | undefined {
  return BY_NAME.get(name)
}

/** What may stand in a list of toolsets. */
export const SELECTABLE: string[] = [...GROUP_NAMES, ...TOOLS.map(({ name }) => name)]
