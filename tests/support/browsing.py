"""The console, as a person would use it."""

from urllib.parse import parse_qs, urlencode

from selenium.common import (
    ElementClickInterceptedException,
    ElementNotInteractableException,
    StaleElementReferenceException,
)
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from deploy.browser import sign_in
from tests.support.api import eventually

REDRAWN = (
    ElementClickInterceptedException,
    ElementNotInteractableException,
    StaleElementReferenceException,
)

WATCH = """
    window.faults = [];
    addEventListener("error", (event) => faults.push(event.message));
    addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
    addEventListener("securitypolicyviolation", (event) => faults.push(event.violatedDirective));
"""
SHOWN = """
    return [...document.querySelectorAll(arguments[0])].filter((one) => one.checkVisibility())
"""
NAMED = f"""{SHOWN}.find((one) => [one.textContent.trim(), one.ariaLabel].includes(arguments[1]))"""


class Console:
    def __init__(self, driver, url, *credentials):
        self.driver = driver
        self.url = url
        sign_in(driver, url, *credentials)

    def open(self, page="", **params):
        """Load the page afresh, as from a link."""
        self.visit(f"{self.url}/#/{page}?{urlencode(params, doseq=True)}")

    def visit(self, url):
        self.check()
        self.driver.get("about:blank")
        self.driver.get(url)
        self.run(WATCH)

    def reload(self):
        self.visit(self.driver.current_url)

    def forget_session(self):
        self.driver.delete_all_cookies()

    def check(self):
        assert not self.run("return window.faults")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    @property
    def params(self):
        found = parse_qs(self.driver.current_url.partition("?")[2])
        return {name: values[0] if len(values) == 1 else values for name, values in found.items()}

    def texts(self, selector):
        """The driver answers None if the browser leaves the page meanwhile."""
        return self.run(f"{SHOWN}.map((one) => one.textContent)", selector) or []

    def see(self, selector, *phrases):
        """Wait until one element has all the phrases, and return its text."""

        def found():
            return [text for text in self.texts(selector) if all(p in text for p in phrases)]

        try:
            return eventually(found)[0]
        except AssertionError:
            page = self.driver.find_element(By.TAG_NAME, "body").text[:3000]
            faults = self.run("return window.faults")
            raise AssertionError(f"no {selector} has {phrases}: {faults}\n{page}") from None

    def find(self, selector):
        return eventually(lambda: self.run(SHOWN, selector))[0]

    def click(self, name, selector="button, a, summary"):
        """Click what has this text or label."""
        self._click(lambda: self.run(NAMED, selector, name))

    def click_in(self, selector, phrase, label=None):
        """Click the first element that has the phrase, or its button with that label."""
        script = f"{SHOWN}.find((one) => one.textContent.includes(arguments[1]))"
        if label:
            script += f"""?.querySelector('[aria-label="{label}"]')"""
        self._click(lambda: self.run(script, selector, phrase))

    def _click(self, find):
        def attempt():
            try:
                return (element := find()) and not element.click()
            except REDRAWN:
                return False

        eventually(attempt)

    def type(self, label, *keys):
        """Replace what the control with this label or name holds."""
        control = self.find(f':is(input, textarea):is([aria-label="{label}"], [name="{label}"])')
        control.send_keys(Keys.CONTROL, "a")
        control.send_keys(Keys.BACKSPACE, *keys)

    def submit(self, action, **values):
        """Fill in the dialog that is open, and press its button."""
        for name, value in values.items():
            self.type(name, value)
        self.click(action, "dialog button")

    def gone(self, selector):
        eventually(lambda: not self.texts(selector))

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def search(self, text):
        self.type("Search", text, Keys.ENTER)

    def drag(self, selector, start, end):
        """From and to these shares of the element's width."""
        element = self.find(selector)
        left, right = (int((share - 0.5) * element.size["width"]) for share in (start, end))
        moves = ActionChains(self.driver, 20).move_to_element_with_offset(element, left, 0)
        moves.click_and_hold().move_to_element_with_offset(element, right, 0).release().perform()
