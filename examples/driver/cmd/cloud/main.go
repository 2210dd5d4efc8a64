// This serves the stand-in cloud that the example driver talks to. It carries no traffic and asks for no login.
package main

import (
	"flag"
	"log"
	"net/http"

	"example.com/driver/cloud"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8686", "The address to serve on.")
	flag.Parse()
	log.Println("Serving on", *address)
	log.Fatal(http.ListenAndServe(*address, cloud.NewServer()))
}
