import { thinwire } from "thinwire/vite";
import { defineConfig } from "vite";

export default defineConfig({
  // To host the page elsewhere, add your server: url: "https://play.example.com"
  plugins: [thinwire({ name: "GAME_NAME" })],
});
