import { type TObject, Type } from 'typebox'
import type { ToolContext } from './context.js'
import type {
  Mode,
  PromptDeclaration,
  ResourceDeclaration,
  ToolDeclaration,
  Toolset,
  ToolsetDeclaration,
} from './define.js'
import { ENVELOPE_OR_PREVIEW_SCHEMA, ENVELOPE_SCHEMA } from './envelope.js'
import { writesRepository } from './job.js'
import { OptionalRepoPath, optionalFlag, optionalText } from './schemas.js'
import { isInPreset } from './selection.js'

/** A declaration with all that follows from it. Resources and prompts take this form too, to share the pipeline. */
export interface Tool extends Pick<ToolsetDeclaration, 'errorText' | 'hidesHostPaths' | 'needsForge'> {
  name: string
  declaration: ToolDeclaration
  toolset: Toolset
  mode: Mode
  format: 'text' | 'json' | 'envelope' | 'resource' | 'prompt'
  input: TObject
  repositoryArgument: string | undefined
  /** It may be left out only where one repository is the obvious choice. */
  needsRepositoryArgument: boolean
}

/** What a prompt's handler hands to the worker that presents it. */
export interface PromptContent {
  instruction: string
  blocks: { label: string; data: object; limits: Limit[] }[]
}

export interface Limit {
  confidence: number
  reason: string
}

const REPOSITORY_ARGUMENTS = ['repo_path', 'working_dir', 'repo_root']

export function completeTool(toolset: ToolsetDeclaration, declaration: ToolDeclaration): Tool {
  const writes = writesRepository(declaration)
  const format = toolset.format ?? (declaration.output ? 'json' : 'text')
  const paged = format === 'text' && declaration.effect === 'read' && declaration.session !== 'start'
  const added = {
    // A truncated result says how to use it.
    ...(paged && { cursor: Type.Optional(Type.String()) }),
    ...((writes || declaration.session) && { session_id: optionalText('If you have a session') }),
    ...(writes &&
      declaration.confirms && {
        confirmation_id: optionalText('From the preview, to carry it out'),
        confirm: optionalFlag('With confirmation_id; false declines'),
      }),
  }
  const { properties } = declaration.input
  const required: string[] = declaration.input.required ?? []
  const needsRepositoryArgument = required.includes('repo_path')
  const relaxed = needsRepositoryArgument && isInPreset(declaration.name) && { repo_path: OptionalRepoPath }
  return {
    name: declaration.name,
    declaration,
    toolset: toolset.name,
    errorText: toolset.errorText,
    hidesHostPaths: toolset.hidesHostPaths,
    needsForge: toolset.needsForge,
    mode: declaration.mode ?? (writes ? 'local-write' : 'read'),
    format,
    input: Type.Object({ ...properties, ...relaxed, ...added }),
    repositoryArgument: declaration.withoutRepository
      ? undefined
      : (REPOSITORY_ARGUMENTS.find((name) => name in properties) ?? 'repo_path'),
    needsRepositoryArgument,
  }
}

export function resourceTool(toolset: ToolsetDeclaration, { uri, description, read }: ResourceDeclaration): Tool {
  return internalRead(toolset, `resource:${uri}`, description, 'resource', read)
}

export function promptTool(
  toolset: ToolsetDeclaration,
  { name, description, instruction, blocks }: PromptDeclaration,
): Tool {
  return internalRead(toolset, `prompt:${name}`, description, 'prompt', async (context): Promise<PromptContent> => {
    const filled = Object.entries(blocks).map(async ([label, read]) => {
      const limits: Limit[] = []
      const data = await read({ ...context, partial: (confidence, reason) => limits.push({ confidence, reason }) })
      return { label, data, limits }
    })
    return { instruction, blocks: await Promise.all(filled) }
  })
}

function internalRead(
  toolset: ToolsetDeclaration,
  name: string,
  description: string,
  format: Tool['format'],
  read: (context: ToolContext) => Promise<object>,
): Tool {
  const input = Type.Object({ repo_path: OptionalRepoPath })
  return {
    ...completeTool(toolset, { name, description, effect: 'read', input, run: (_, context) => read(context) }),
    format,
  }
}

/** The tool's entry in `tools/list`. */
export function describeTool(
  { name, declaration, mode, format, input }: Tool,
  structuredTelemetry = true,
  has: (tool: string) => boolean = () => true,
): Record<string, unknown> {
  const { description, related = {}, effect, output, hints = {} } = declaration
  const confirms = writesRepository(declaration) && declaration.confirms
  // It is still accepted, from a caller whose session began elsewhere.
  const { session_id: _, ...withoutSession } = input.properties
  const remarks = { notes: Type.Optional(Type.Array(Type.String())), truncated: Type.Optional(Type.Boolean()) }
  const envelopeSchema = confirms ? ENVELOPE_OR_PREVIEW_SCHEMA : ENVELOPE_SCHEMA
  return {
    name,
    description: [description, ...Object.keys(related).flatMap((tool) => (has(tool) ? related[tool] : []))].join(' '),
    inputSchema: has('session_start') ? input : Type.Object(withoutSession),
    ...(output && { outputSchema: Type.Object({ ...output.properties, ...remarks }) }),
    ...(format === 'envelope' && structuredTelemetry && { outputSchema: envelopeSchema }),
    annotations: {
      readOnlyHint: hints.readOnly ?? effect === 'read',
      destructiveHint: hints.destructive ?? false,
      idempotentHint: hints.idempotent ?? effect === 'read',
      openWorldHint: hints.openWorld ?? mode.includes('remote'),
    },
  }
}
