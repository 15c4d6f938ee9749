// The last steps of deep linking and of dynamic registration, for which the LMS waits.
"use strict";

// Our page in the LMS's frame, if its button opened this tab.
function ourFrame() {
  try {
    return window.opener && opener.location.origin === location.origin ? opener : null;
  } catch {
    return null; // another site's window
  }
}

const answer = document.getElementById("answer");
if (answer) {
  const frame = window.top === window ? ourFrame() : null;
  if (frame) {
    frame.addEventListener("pagehide", () => window.close());
    frame.document.body.appendChild(frame.document.importNode(answer, true)).submit();
  } else {
    answer.submit();
  }
}

document.getElementById("close")?.addEventListener("click", () => {
  (window.opener || window.parent).postMessage({ subject: "org.imsglobal.lti.close" }, "*");
});
