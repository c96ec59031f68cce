// The system that the binary under test was built for. `.ci/windows` sets WINE_TOOLS.

export const WINE_TOOLS = process.env.WINE_TOOLS;
export const IS_WINDOWS = process.platform === "win32" || Boolean(WINE_TOOLS);
