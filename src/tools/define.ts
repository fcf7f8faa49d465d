import type { Static, TObject } from 'typebox'
import type { GatewayError } from '../errors.js'
import type { ToolContext } from './context.js'
import type { ReadJob, RequestJob, WriteJob } from './job.js'

export const TOOLSETS = [
  'core',
  'telemetry',
  'workflow',
  'undo',
  'browse',
  'insights',
  'edit',
  'pull_requests',
] as const
export const MODES = ['read', 'read-remote', 'local-write', 'remote-write'] as const
/** Each level includes those before it. */
export const OVERSIGHT_LEVELS = ['view', 'approve', 'admin'] as const

export type OversightLevel = (typeof OVERSIGHT_LEVELS)[number]
export type Toolset = (typeof TOOLSETS)[number]
export type Mode = (typeof MODES)[number]

/** Text that object ids fix, so that a page of it can be served again without git. */
export interface Repeatable {
  /** Everything that shapes the text, apart from the repository's configuration and `dependsOn`. */
  version: string
  text(): AsyncIterable<string>
  /** Files, present or absent, that shaped the text. Asked after the text was read. */
  dependsOn?(): string[]
}

/** Text whose later pages can be made in one run and kept. Its first page is always made anew. */
export interface Resumable {
  /** What shapes the text besides the arguments, the configuration and `dependsOn`. Undefined if that cannot be told. */
  version(): Promise<string | undefined>
  text(): AsyncIterable<string>
  dependsOn(): Promise<string[]>
}

/** A read's text is redacted and paged as it streams. */
export type Text = string | AsyncIterable<string> | Repeatable | Resumable

interface Declaration<Input extends TObject> {
  name: string
  /** When to use the tool, and its defaults. */
  description: string
  /** Sentences that point to other tools, by their names. Each is added for a caller who has that tool. */
  related?: Record<string, string>
  /** The least mode that offers it: by default `read` for a read and `local-write` for a write. */
  mode?: Mode
  /** The repository comes from `repo_path`, `working_dir` or `repo_root`. `cursor` and `session_id` are added. */
  input: Input
  /** Makes the result JSON. Telemetry tools need none: their result is the `data` of the envelope. */
  output?: TObject
  /** Where the annotations differ from those of a plain read or write. */
  hints?: { readOnly?: boolean; destructive?: boolean; idempotent?: boolean; openWorld?: boolean }
  /**
   * `start` binds a session to the repository. `required` takes the repository from one, and `preferred` does if there
   * is one. `optional` is for a read that depends on it.
   */
  session?: 'start' | 'required' | 'preferred' | 'optional'
  /** Of a telemetry tool: what a failure's `data` holds beside `error`. */
  failureData?(error: string): object
  /** It is offered only to a caller who may clone, and only for those repositories. */
  needsClone?: true
  /** For a tool that is about no single repository. */
  withoutRepository?: true
  /** An argument that lists repositories, with which a call needs no single one. */
  repositoryList?: string
}

export interface ReadTool<Input extends TObject = TObject, Result = unknown>
  extends Declaration<Input>,
    ReadJob<Static<Input>, Result> {}

/** Its handler must return what its schema says. */
interface JsonTool<Input extends TObject, Output extends TObject> extends ReadTool<Input, NoInfer<Static<Output>>> {
  output: Output
}

export interface WriteTool<Input extends TObject = TObject, Result = unknown>
  extends Declaration<Input>,
    WriteJob<Static<Input>, Result> {}

export interface RequestTool<Input extends TObject = TObject>
  extends Declaration<Input>,
    RequestJob<Static<Input>, string> {
  mode: 'remote-write'
}

export type ToolDeclaration = ReadTool | WriteTool | RequestTool

export interface ToolsetDeclaration {
  name: Toolset
  tools: ToolDeclaration[]
  /** Wraps each result and failure. Without it a result is text, or JSON for a tool that has `output`. */
  format?: 'envelope'
  /** Words a failure, where clients expect more than its message. */
  errorText?(error: GatewayError): string
  /** Its failures hide the host's paths, as an envelope's data does. */
  hidesHostPaths?: true
  /** Its tools are offered only to a caller who has a repository with a forge. */
  needsForge?: true
}

export function defineTool<Input extends TObject, Output extends TObject>(
  tool: JsonTool<Input, Output>,
): ReadTool<Input, Static<Output>>
export function defineTool<Input extends TObject, Result extends Text | object>(
  tool: ReadTool<Input, Result> & { output?: never },
): ReadTool<Input, Result>
export function defineTool<Input extends TObject, Result extends string | object>(
  tool: WriteTool<Input, Result> & { output?: never },
): WriteTool<Input, Result>
export function defineTool<Input extends TObject>(tool: RequestTool<Input>): RequestTool<Input>
export function defineTool(tool: ToolDeclaration): ToolDeclaration {
  return tool
}

export interface ResourceDeclaration {
  uri: string
  name: string
  description: string
  /** The `data` of the envelope. */
  read(context: ToolContext): Promise<object>
}

export interface PromptDeclaration {
  name: string
  description: string
  instruction: string
  /** Each becomes an envelope between untrusted markers that carry its label. */
  blocks: Record<string, (context: ToolContext) => Promise<object>>
}
