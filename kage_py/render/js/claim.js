// Playwright does not say which frame opened a socket. Each frame keeps a list, and owns up once to each entry.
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
