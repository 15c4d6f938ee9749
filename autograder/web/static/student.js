// Puts the result in place once it is there. Without scripts, the page reloads itself instead.
(() => {
  const result = document.getElementById("result");
  let pause = 150;
  let shown = "";

  async function look() {
    try {
      const reply = await fetch(result.dataset.source);
      const part = reply.ok ? await reply.text() : shown;
      if (part !== shown) result.innerHTML = shown = part;
      if (reply.status === 200) return;
      if (reply.status === 401 || reply.status === 404) return location.reload();
    } catch {
      // The server may be restarting, and the upload is safe.
    }
    pause = Math.min(1.4 * pause, 5000);
    setTimeout(look, pause);
  }

  setTimeout(look, pause);
})();
