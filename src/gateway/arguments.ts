import { isDeepStrictEqual } from 'node:util'
import { Type } from 'typebox'
import { Compile, type Validator } from 'typebox/compile'
import type { ErrorCode } from '../errors.js'
import { GatewayError } from '../errors.js'
import type { Tool } from '../tools/tool.js'
import { argumentMeant, narrowsTheAnswer } from './synonyms.js'

/** A tool, or an operator's action. */
export type Callable = Pick<Tool, 'name' | 'input' | 'repositoryArgument' | 'needsRepositoryArgument'> & {
  declaration: { effect: string }
}

interface Field {
  type?: string
  minLength?: number
  enum?: string[]
  items?: Field
  properties?: Record<string, Field>
  required?: string[]
}

export interface ReadArguments {
  args: Record<string, unknown>
  /** Those that a read does not know and that cannot make its answer wrong. */
  ignored: string[]
}

// Compiled on first use: most conversations use a few of the tools.
const schemas = new Map<Callable, { schema: Field; validator: Validator }>()

/**
 * Reads arguments as clients really send them, drops none in silence, and checks them against the tool's schema.
 * `previewed` fills in what a confirming call leaves out.
 */
export function readArguments(
  tool: Callable,
  given: Record<string, unknown>,
  previewed: Record<string, unknown> = {},
): ReadArguments {
  const { schema, validator } = schemaOf(tool)
  const fields = schema.properties ?? {}
  const writes = tool.declaration.effect !== 'read'
  const args: Record<string, unknown> = {}
  const ignored: string[] = []
  for (const [word, sent] of Object.entries(given)) {
    const [name, value] = asChoice(fields, word, sent) ?? [
      word === 'session_id' ? word : argumentMeant(tool, word),
      sent,
    ]
    const field = name === undefined ? undefined : fields[name]
    if (name === undefined || !field) {
      if (!writes && (value === null || value === undefined || value === '')) continue
      // An ignored `dry_run` would destroy work.
      if (writes || narrowsTheAnswer(word)) throw unknownArgument(tool, word, tool.input.properties)
      ignored.push(word.slice(0, 64))
    } else if (
      schema.required?.includes(name) ||
      !meansAbsent(value, field, writes, name === tool.repositoryArgument && tool.needsRepositoryArgument)
    ) {
      const converted = convert(tool, value, field, word !== name)
      if (name in args && !isDeepStrictEqual(args[name], converted))
        throw invalid(
          tool,
          `${name} is given twice, with different values. Here ${word === name ? 'another argument' : word} means ${name}`,
        )
      args[name] = converted
    }
  }
  for (const [name, value] of Object.entries(previewed)) args[name] ??= value
  if (validator.Check(args)) return { args, ignored }
  const missing = (schema.required ?? []).filter((key) => !(key in args))
  if (missing.length > 0) throw invalid(tool, `${missing.join(' and ')} must be given`)
  const errors = [...validator.Errors(args)]
  const mistyped = errors.find(({ keyword }) => keyword === 'type' || keyword === 'required')
  const { instancePath = '', message, params } = mistyped ?? errors[0] ?? {}
  const choices = !mistyped && (params as { allowedValues?: string[] } | undefined)?.allowedValues
  const problem = `${instancePath.slice(1)} ${choices ? `must be one of ${choices.join(', ')}` : message}`
  // Clients show the model a failed result, but often not a protocol error.
  throw invalid(tool, problem, mistyped ? 'invalid_arguments' : 'invalid_value')
}

/** The listed schema, with the arguments that every tool takes without listing them. */
function schemaOf(tool: Callable): { schema: Field; validator: Validator } {
  let known = schemas.get(tool)
  if (!known) {
    const text = Type.Optional(Type.String())
    const schema = Type.Object({
      session_id: text,
      ...(tool.repositoryArgument && { [tool.repositoryArgument]: text }),
      ...tool.input.properties,
    })
    known = { schema: schema as Field, validator: Compile(schema) }
    schemas.set(tool, known)
  }
  return known
}

/** `hard: true` for `mode: '--hard'`. */
function asChoice(fields: Record<string, Field>, word: string, value: unknown): [string, unknown] | undefined {
  const name = value === true ? Object.keys(fields).find((key) => fields[key]?.enum?.includes(`--${word}`)) : undefined
  return name === undefined ? undefined : [name, word]
}

/** An empty value must never widen a write, as an empty list of paths or a default target or repository would. */
function meansAbsent(value: unknown, field: Field, writes: boolean, mustName: boolean): boolean {
  if (value === null || value === undefined) return true
  return value === '' && !field.minLength && !(writes && (mustName || field.type === 'array' || field.enum))
}

/** Under a synonym, one value can stand for a list and a list of one for a value. */
function convert(tool: Callable, value: unknown, field: Field, isSynonym = false): unknown {
  if (field.type === 'string') {
    const text = isSynonym && Array.isArray(value) && value.length === 1 ? value[0] : value
    if (field.enum?.includes(`--${text}`)) return `--${text}`
    return Number.isSafeInteger(text) ? String(text) : text
  }
  const parsed = typeof value === 'string' ? parse(field.type === 'boolean' ? value.toLowerCase() : value) : value
  if (field.type === 'array' && !Array.isArray(parsed))
    return typeof value === 'string' && value !== '' && field.items?.type === 'string' ? [value] : parsed
  const members = field.items?.properties
  return members && Array.isArray(parsed) ? parsed.map((item) => convertMembers(tool, item, members)) : parsed
}

function convertMembers(tool: Callable, item: unknown, fields: Record<string, Field>): unknown {
  if (typeof item !== 'object' || item === null || Array.isArray(item)) return item
  const members = Object.entries(item).filter(([, value]) => value !== null)
  return Object.fromEntries(
    members.map(([name, value]) => {
      if (!Object.hasOwn(fields, name)) throw unknownArgument(tool, name, fields)
      return [name, convert(tool, value, fields[name] ?? {})]
    }),
  )
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

function unknownArgument(tool: Callable, name: string, fields: object): GatewayError {
  return invalid(tool, `unknown argument '${name.slice(0, 64)}'. It takes ${Object.keys(fields).join(', ') || 'none'}`)
}

function invalid(tool: Callable, problem: string, code: ErrorCode = 'invalid_arguments'): GatewayError {
  return new GatewayError(code, `Invalid arguments for ${tool.name}: ${problem}.`)
}
