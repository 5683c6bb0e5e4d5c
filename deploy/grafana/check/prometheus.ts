// A real Prometheus on loopback that holds the history.

import { execFileSync, spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout } from "node:timers/promises";
import { openMetrics } from "./history.js";

const [, , , hostsFile, address] = process.argv;

async function isReady(): Promise<boolean> {
  return fetch(`http://${address}/-/ready`).then(
    (reply) => reply.ok,
    () => false,
  );
}

async function start(): Promise<void> {
  const folder = dirname(hostsFile);
  writeFileSync(`${folder}/history`, openMetrics());
  writeFileSync(`${folder}/prometheus.yml`, "");
  execFileSync("promtool", ["tsdb", "create-blocks-from", "openmetrics", "history", "data"], {
    cwd: folder,
  });
  // The limit ends it even if this program is killed.
  const server = spawn(
    "timeout",
    [
      "180",
      "prometheus",
      "--config.file=prometheus.yml",
      "--storage.tsdb.path=data",
      `--web.listen-address=${address}`,
      "--log.level=error",
    ],
    { cwd: folder, stdio: "ignore" },
  );
  server.unref();
  process.on("exit", () => server.kill());
  while (!(await isReady())) {
    if (server.exitCode !== null) throw new Error(`Prometheus ended with ${server.exitCode}`);
    await setTimeout(50);
  }
}

await start();

const replies = new Map<string, Promise<unknown>>();

async function request(url: string): Promise<unknown> {
  const reply = (await (await fetch(url)).json()) as {
    data: unknown;
    error?: string;
    warnings?: string[];
  };
  const complaint = reply.error ?? reply.warnings;
  if (complaint) throw new Error(`${complaint}\n${decodeURIComponent(url.replaceAll("+", " "))}`);
  return reply.data;
}

/** The data of a reply. An error or a warning throws. Several checks share each reply. */
export function ask<Data>(path: string, parameters: Record<string, string>): Promise<Data> {
  const url = `http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`;
  if (!replies.has(url)) replies.set(url, request(url));
  return replies.get(url) as Promise<Data>;
}
