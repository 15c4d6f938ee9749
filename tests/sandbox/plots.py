"""Cells that each draw one figure, after PRELUDE."""

PRELUDE = """
import matplotlib.pyplot as plt, numpy as np
plt.rcdefaults()
x = np.linspace(0.1, 5, 12)
y = np.random.default_rng(0).normal(size=12)
z = np.outer(x, y)
"""
# What a cheaper way to draw is most likely to lose. A real kernel draws these for comparison.
EDGES = {
    "ticks": "plt.plot(x, y, 'o-', label='a'); plt.legend(); plt.title('T'); plt.xlabel('$x_1$')",
    "far legend": "plt.plot(x, label='a'); plt.legend(loc=(1.6, 0.5)); plt.text(-6, 7, 'far')",
    "long labels": "plt.barh(['a long name ' * 4, 'b'], [1, 2]); plt.suptitle('above', y=1.3)",
    "dark": "plt.style.use('dark_background'); plt.plot(x, y)",
    "transparent": "plt.figure(facecolor='none'); plt.axes(facecolor=(1, 0, 0, 0.2)).plot(x)",
    "light on transparent": "plt.style.use('dark_background')\n"
    "plt.figure(facecolor='none'); plt.plot(x)",
    "settings for files": "plt.rc('savefig', facecolor='red', transparent=True, dpi=30)\n"
    "plt.plot(x)",
    "placed in pixels": "plt.figure(dpi=60).figimage(z, 200, 100, zorder=3); plt.plot(x)",
    "no frame": "plt.imshow(z); plt.axis('off')",
    "only a line": "plt.figure().lines.append(plt.Line2D([0, 90], [0, 50]))",
    "only text": "plt.figure().text(0.5, 0.5, 'Jupyter shows no picture')",
}
