export function bundledApi(): typeof import('@opentelemetry/api') | undefined;
