// Playwright does not say which frame opened a socket. So each frame lists its own, and gives its origin once for each.
(() => {
  const opened = [];
  const { origin } = window;
  window.WebSocket = new Proxy(window.WebSocket, {
    construct(original, args, target) {
      const socket = Reflect.construct(original, args, target);
      opened.push(socket.url);
      return socket;
    },
  });
  const claim = (url) => opened.includes(url) && opened.splice(opened.indexOf(url), 1) && origin;
  Object.defineProperty(window, Symbol.for("kage.claim"), { value: claim });
})();
