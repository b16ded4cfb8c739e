import App

class Loud: Greeter {
    override func hello() {
        print("before")
        super.hello()
        print("after")
    }
}
