// For our pages in an LMS's frame: opening a tab, and the answers for which the LMS waits.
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

// The LMS honours a login once. By a second click there is a session, so the home page serves.
const newTab = document.getElementById("new-tab");
newTab?.addEventListener("click", () => setTimeout(() => (newTab.href = "/")));
