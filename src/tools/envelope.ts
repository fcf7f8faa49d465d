import { createHash } from 'node:crypto'

/** The wrapper of every telemetry result. */
export interface Envelope {
  timezone_offset: string
  repo_checksum: string
  confidence_score: number
  data: object
}

export function envelope(data: object, confidence: number, repositoryPath?: string): Envelope {
  const minutes = -new Date().getTimezoneOffset()
  const twoDigits = (value: number): string => String(Math.floor(value)).padStart(2, '0')
  return {
    timezone_offset: `${minutes < 0 ? '-' : '+'}${twoDigits(Math.abs(minutes) / 60)}:${twoDigits(Math.abs(minutes) % 60)}`,
    repo_checksum: repositoryPath === undefined ? '' : createHash('sha256').update(repositoryPath).digest('hex'),
    confidence_score: confidence,
    data,
  }
}

const properties = {
  timezone_offset: { type: 'string' },
  repo_checksum: { type: 'string' },
  confidence_score: { type: 'number', minimum: 0, maximum: 1 },
  data: { type: 'object' },
}

// No `$schema`: it reads the same in draft-07 and 2020-12, and some clients refuse to compile a declared draft-07.
export const ENVELOPE_SCHEMA = {
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
}

/** For a tool that may answer with a preview instead. */
export const ENVELOPE_OR_PREVIEW_SCHEMA = {
  type: 'object',
  properties: {
    ...properties,
    resultType: { type: 'string' },
    confirmation_id: { type: 'string' },
    preview: { type: 'string' },
    inputSchema: { type: 'object' },
  },
  additionalProperties: false,
}
